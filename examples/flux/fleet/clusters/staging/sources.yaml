apiVersion: source.toolkit.fluxcd.io/v1
kind: GitRepository
metadata:
  name: shop
  namespace: flux-system
spec:
  interval: 5m
  url: https://git.example/acme/shop
  ref:
    branch: main
---
apiVersion: source.toolkit.fluxcd.io/v1
kind: GitRepository
metadata:
  name: fleet-with-shop
  namespace: flux-system
spec:
  interval: 5m
  url: https://git.example/acme/fleet
  ref:
    branch: main
  include:
    - repository:
        name: shop
      fromPath: deploy
      toPath: apps/shop
