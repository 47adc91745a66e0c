apiVersion: argoproj.io/v1alpha1
kind: ApplicationSet
metadata:
  name: services
spec:
  goTemplate: true
  goTemplateOptions: [missingkey=error]
  generators:
  - matrix:
      generators:
      - clusters:
          selector:
            matchExpressions:
            - {key: stage, operator: Exists}
      - git:
          repoURL: https://git.example/shop/platform.git
          revision: HEAD
          directories:
          - path: services/*/{{ .metadata.labels.stage }}
  template:
    metadata:
      name: "{{ index .path.segments 1 }}-{{ .name }}"
    spec:
      project: shop
      source:
        repoURL: https://git.example/shop/platform.git
        path: "{{ .path.path }}"
      destination:
        server: "{{ .server }}"
        namespace: shop-{{ .metadata.labels.stage }}
