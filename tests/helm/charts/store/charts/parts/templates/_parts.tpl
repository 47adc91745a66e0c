{{- define "parts.labels" -}}
app.kubernetes.io/version: {{ .Chart.AppVersion | quote }}
{{ toYaml .Values.global.labels }}
{{- end }}

{{- define "parts.image" -}}
{{ .Values.global.registry }}/{{ .Values.image.name }}:{{ .Values.image.tag | default .Chart.AppVersion }}
{{- end }}
