resources:
  - manifest.yaml
configMapGenerator:
  - name: cache
    files:
      - cache.conf
