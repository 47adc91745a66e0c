apiVersion: apps/v1
kind: Deployment
metadata:
  name: web
spec:
  template:
    spec:
      containers:
        - name: web
          env:
            - name: PAYMENT_ACCOUNT
              value: ${PAYMENT_ACCOUNT}
