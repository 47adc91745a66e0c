apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization

namespace: shop-staging
namePrefix: staging-

resources:
- ../../base

configMapGenerator:
- name: settings
  behavior: merge
  literals:
  - LOG_LEVEL=debug

images:
- name: shop/web
  newTag: 1.5.0-rc.1
