apiVersion: apps/v1
kind: Deployment
metadata:
  name: ferry
  namespace: ENVIRONMENT
spec:
  replicas: 1
  selector:
    matchLabels:
      app: ferry
  template:
    metadata:
      labels:
        app: ferry
    spec:
      containers:
        - name: ferry
          image: ferry/timetable:1.0
