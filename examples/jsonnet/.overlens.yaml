targets:
  environments/prod/main.jsonnet:
    jsonnet:
      tlaStr:
        tag: 2.4.1
