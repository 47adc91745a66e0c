apiVersion: kappctrl.k14s.io/v1alpha1
kind: App
metadata:
  name: library
  namespace: books
spec:
  serviceAccountName: deployer
  fetch:
    - inline:
        paths:
          base/kustomization.yaml: |
            resources:
              - catalog.yaml
          base/catalog.yaml: |
            apiVersion: apps/v1
            kind: Deployment
            metadata:
              name: catalog
            spec:
              replicas: 1
              selector:
                matchLabels:
                  app: catalog
              template:
                metadata:
                  labels:
                    app: catalog
                spec:
                  containers:
                    - name: catalog
                      image: books/catalog:3.1
          prod/kustomization.yaml: |
            resources:
              - ../base
            replicas:
              - name: catalog
                count: 3
          team.jsonnet: |
            [
              object { metadata+: { labels+: { team: 'lending' } } }
              for object in std.extVar('stdin')
            ]
  template:
    - kustomize:
        path: prod
    - jsonnet:
        path: team.jsonnet
  deploy:
    - kapp: {}
