apiVersion: apps/v1
kind: Deployment
metadata:
  name: ferry
  namespace: production
  annotations:
    fluxcd.io/locked: "true"
