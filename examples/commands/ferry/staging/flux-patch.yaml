apiVersion: apps/v1
kind: Deployment
metadata:
  name: ferry
  namespace: staging
spec:
  template:
    spec:
      $setElementOrder/containers:
        - name: ferry
      containers:
        - name: ferry
          image: ferry/timetable:1.2
