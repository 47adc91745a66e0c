global:
  registry: mirror.example
workers:
  mail:
    replicas: 6
image:
  tag: 4.1.7
env:
  LOG_LEVEL: warning
domain: store.example.org
timeoutMinutes: 15
sessions:
  memory: 512
