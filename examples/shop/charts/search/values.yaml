replicaCount: 1

image:
  repository: registry.example/shop/search
  tag: ""

resources:
  requests:
    cpu: 100m
    memory: 256Mi

autoscaling:
  enabled: false
  maxReplicas: 10

ingress:
  enabled: false
  host: search.shop.example
