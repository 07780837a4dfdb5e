{{- define "clrprobe.name" -}}
{{ ternary .Release.Name (printf "%s-clrprobe" .Release.Name) (contains "clrprobe" .Release.Name) | trunc 57 | trimSuffix "-" }}
{{- end }}

{{- define "clrprobe.labels" -}}
app.kubernetes.io/name: clrprobe
app.kubernetes.io/instance: {{ .Release.Name | quote }}
{{- end }}

{{- define "clrprobe.tokenSecret" -}}
{{ if not .Values.listen.withoutToken }}{{ .Values.listen.tokenSecret | default (printf "%s-token" (include "clrprobe.name" .)) }}{{ end }}
{{- end }}
