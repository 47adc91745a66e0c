apiVersion: helm.toolkit.fluxcd.io/v2
kind: HelmRelease
metadata:
  name: cache
spec:
  interval: 1h
  chart:
    spec:
      chart: ./charts/cache
      sourceRef:
        kind: GitRepository
        name: shop
        namespace: flux-system
  valuesFrom:
    - kind: ConfigMap
      name: cache-values
  values:
    replicas: 3
---
apiVersion: v1
kind: ConfigMap
metadata:
  name: cache-values
data:
  values.yaml: |
    replicas: 2
    memory: 1Gi
