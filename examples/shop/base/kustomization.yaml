apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization

resources:
- web.yaml
- api.yaml

labels:
- pairs:
    app.kubernetes.io/part-of: shop

configMapGenerator:
- name: settings
  envs:
  - settings.env

secretGenerator:
- name: payments
  literals:
  - API_TOKEN=not-a-real-token

vars:
# Each overlay renames this Service.
- name: API_SERVICE
  objref:
    apiVersion: v1
    kind: Service
    name: api
