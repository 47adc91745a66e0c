apiVersion: apps/v1
kind: Deployment
metadata:
  name: search
spec:
  replicas: {{ .Values.replicas }}
  selector:
    matchLabels:
      app: search
  template:
    metadata:
      labels:
        app: search
    spec:
      containers:
        - name: search
          image: books/search:0.9
