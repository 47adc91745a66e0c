apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization

namespace: shop
namePrefix: prod-

resources:
- ../../base
- ingress.yaml

components:
- ../../components/ha

replicas:
- name: web
  count: 5

images:
- name: shop/web
  newTag: 1.4.2
- name: shop/api
  newTag: 2.0.7

patches:
- path: api-memory.yaml
  target:
    kind: Deployment
    name: apis
