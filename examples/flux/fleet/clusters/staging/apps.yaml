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
  path: ./apps/staging
  targetNamespace: shop
  postBuild:
    substituteFrom:
      - kind: ConfigMap
        name: cluster-settings
