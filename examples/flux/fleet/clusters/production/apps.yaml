apiVersion: kustomize.toolkit.fluxcd.io/v1
kind: Kustomization
metadata:
  name: apps
  namespace: flux-system
spec:
  interval: 10m
  prune: true
  dependsOn:
    - name: infrastructure
  sourceRef:
    kind: GitRepository
    name: fleet-with-shop
  path: ./apps/production
  targetNamespace: shop
  postBuild:
    substituteFrom:
      - kind: ConfigMap
        name: cluster-settings
      - kind: Secret
        name: payments
    substitute:
      REPLICAS: "6"
  images:
    - name: registry.example/shop/web
      newTag: 1.4.2
