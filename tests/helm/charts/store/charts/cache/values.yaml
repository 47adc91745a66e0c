memory: 32
port: 6379
image:
  name: cache
