apiVersion: argoproj.io/v1alpha1
kind: ApplicationSet
metadata:
  name: cache
spec:
  generators:
  - clusters:
      selector:
        matchExpressions:
        - {key: stage, operator: Exists}
  template:
    metadata:
      name: cache-{{name}}
    spec:
      project: shop
      source:
        repoURL: https://git.example/shop/platform.git
        path: charts/cache
        helm:
          releaseName: cache
          parameters:
          - name: replicas
            value: "{{metadata.annotations.cache-replicas}}"
      destination:
        server: "{{server}}"
        namespace: shop-{{metadata.labels.stage}}
