global:
  registry: registry.example
  labels:
    team: store
workers:
  mail:
    replicas: 2
    queues: [outgoing, bounces]
  billing:
    replicas: 1
    queues: [invoices]
    overrides:
      spec:
        minReadySeconds: 20
image:
  name: store/worker
  tag: ""
env:
  LOG_LEVEL: info
  OWN_URL: "http://{{ .Release.Name }}.{{ .Values.domain }}"
domain: store.example
timeoutMinutes: 5
password: change-me-please
tolerations:
  - key: pool
    value: batch
extra: |
  apiVersion: v1
  kind: ServiceAccount
  metadata:
    name: {{ .Release.Name }}-extra
    annotations:
      owner: payments
sessions:
  enabled: true
  memory: 64
