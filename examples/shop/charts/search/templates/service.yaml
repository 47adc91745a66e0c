apiVersion: v1
kind: Service
metadata:
  name: {{ .Chart.Name }}
spec:
  selector:
    {{- include "search.labels" . | nindent 4 }}
  ports:
    - port: 80
      targetPort: 8080
