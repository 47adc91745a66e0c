namespace: books
resources:
  - chart.yaml
