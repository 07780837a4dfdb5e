{{- if not (or .Values.listen.withoutToken .Values.listen.tokenSecret) }}
{{- $name := include "clrprobe.tokenSecret" . }}
apiVersion: v1
kind: Secret
metadata:
  name: {{ $name }}
  namespace: {{ .Release.Namespace | quote }}
  labels: {{- include "clrprobe.labels" . | nindent 4 }}
data:
  # An upgrade keeps the one that there is.
  token: {{ lookup "v1" "Secret" .Release.Namespace $name | dig "data" "token" (randAlphaNum 40 | b64enc) | quote }}
{{- end }}
