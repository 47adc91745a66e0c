{{- define "store.worker" }}
apiVersion: apps/v1
kind: Deployment
metadata:
  name: {{ printf "%s-%s" .top.Release.Name .name | trunc 63 }}
  labels: {{- include "parts.labels" .top | nindent 4 }}
spec:
  replicas: {{ .worker.replicas }}
  progressDeadlineSeconds: {{ mul .top.Values.timeoutMinutes 60 }}
  selector:
    matchLabels: {worker: {{ .name }}}
  template:
    metadata:
      labels: {worker: {{ .name }}}
    spec:
      tolerations: {{ toJson .top.Values.tolerations }}
      containers:
        - name: worker
          image: {{ include "parts.image" .top | quote }}
          imagePullPolicy: {{ .top.Values.image.pullPolicy | default "IfNotPresent" }}
          args: [{{ join "," .worker.queues | squote }}]
          env:
            {{- range $name, $value := .top.Values.env }}
            - name: {{ $name }}
              value: {{ tpl $value $.top | quote }}
            {{- end }}
{{- end }}
{{- range $name, $worker := .Values.workers }}
---
{{ include "store.worker" (dict "top" $ "name" $name "worker" $worker) | fromYaml | merge (deepCopy ($worker.overrides | default dict)) | toYaml }}
{{- end }}
