apiVersion: v1
kind: Pod
metadata:
  name: {{ .Chart.Name }}
  labels: {{- include "parts.labels" . | nindent 4 }}
spec:
  containers:
    - name: cache
      image: {{ include "parts.image" . }}
      ports:
        - containerPort: {{ .Values.port }}
      resources:
        limits:
          memory: {{ .Values.memory }}Mi
