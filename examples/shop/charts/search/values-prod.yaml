replicaCount: 5

image:
  tag: "3.0"

resources:
  requests:
    memory: 1Gi

ingress:
  enabled: true
