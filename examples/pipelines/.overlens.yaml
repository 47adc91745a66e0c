pipelines:
  search:
    dir: search
    steps:
      - helmTemplate:
          path: chart
          valuesFrom:
            - path: values.yaml
      - kustomize:
          input: chart.yaml
      - privateRegistry: registry.example/mirror
