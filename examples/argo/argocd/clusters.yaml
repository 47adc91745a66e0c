apiVersion: v1
kind: Secret
metadata:
  name: staging-eu
  labels:
    argocd.argoproj.io/secret-type: cluster
    stage: staging
  annotations:
    cache-replicas: "1"
stringData:
  name: staging-eu
  server: https://staging-eu.k8s.example
---
apiVersion: v1
kind: Secret
metadata:
  name: prod-eu
  labels:
    argocd.argoproj.io/secret-type: cluster
    stage: prod
  annotations:
    cache-replicas: "3"
stringData:
  name: prod-eu
  server: https://prod-eu.k8s.example
