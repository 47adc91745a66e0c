apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization

namespace: previews
nameSuffix: -pr-42

resources:
- ../../base

patches:
- target:
    kind: Deployment
    name: web
  patch: |-
    - op: remove
      path: /spec/template/spec/containers/0/readinessProbe
