resources:
  - ../shop
