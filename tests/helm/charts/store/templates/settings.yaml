apiVersion: v1
kind: ConfigMap
metadata:
  name: {{ .Chart.Name }}-settings
data:
  {{- (.Files.Glob "files/*").AsConfig | nindent 2 }}
  domain: {{ upper .Values.domain }}
  mode: {{ ternary "cached" "direct" .Values.sessions.enabled }}
  start.sh: |
    exec worker --domain {{ .Values.domain }}
    exit 1
---
apiVersion: v1
kind: Secret
metadata:
  name: {{ .Chart.Name }}-login
data:
  password: {{ b64enc .Values.password }}
---
{{ tpl .Values.extra . }}
