resources:
  - ../shop
  - cache.yaml
patches:
  - path: payments.yaml
