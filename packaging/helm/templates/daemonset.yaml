{{- $secrets := list
  (dict "flag" "listen-token-file" "key" "token" "name" (include "clrprobe.tokenSecret" .))
  (dict "flag" "push-token-file" "key" "token" "name" .Values.push.tokenSecret)
  (dict "flag" "push-basic-file" "key" "basic" "name" .Values.push.basicSecret)
  (dict "flag" "push-ca" "key" "ca.crt" "name" .Values.push.caSecret) }}
apiVersion: apps/v1
kind: DaemonSet
metadata:
  name: {{ include "clrprobe.name" . }}
  namespace: {{ .Release.Namespace | quote }}
  labels: {{- include "clrprobe.labels" . | nindent 4 }}
spec:
  selector:
    matchLabels: {{- include "clrprobe.labels" . | nindent 6 }}
  template:
    metadata:
      labels: {{- include "clrprobe.labels" . | nindent 8 }}
      annotations: {{- toYaml .Values.podAnnotations | nindent 8 }}
    spec:
      hostPID: true
      {{- if .Values.hostNetwork }}
      hostNetwork: true
      dnsPolicy: ClusterFirstWithHostNet
      {{- end }}
      automountServiceAccountToken: false
      enableServiceLinks: false
      imagePullSecrets: {{- toYaml .Values.imagePullSecrets | nindent 8 }}
      nodeSelector: {{- toYaml .Values.nodeSelector | nindent 8 }}
      tolerations: {{- toYaml .Values.tolerations | nindent 8 }}
      {{- with .Values.priorityClassName }}
      priorityClassName: {{ quote . }}
      {{- end }}
      containers:
        - name: agent
          image: {{ printf "%s:%v" .Values.image.repository (.Values.image.tag | default .Chart.AppVersion) | quote }}
          imagePullPolicy: {{ .Values.image.pullPolicy }}
          args:
            - agent
            - --host=$(NODE_NAME)
            - --interval={{ .Values.interval }}
            - {{ printf "--kinds=%s" (join "," .Values.kinds) | quote }}
            - --listen=:{{ .Values.listen.port }}
            {{- if .Values.listen.withoutToken }}
            - --listen-without-token
            {{- end }}
            {{- if .Values.dir.enabled }}
            - --dir=/var/lib/clrprobe
            - {{ printf "--keep=%v" .Values.dir.keep | quote }}
            - {{ printf "--max-size=%v" .Values.dir.maxSize | quote }}
            {{- end }}
            {{- with .Values.push.url }}
            - {{ printf "--push=%s" . | quote }}
            {{- end }}
            {{- with .Values.push.tenant }}
            - {{ printf "--push-tenant=%s" (toJson . | trimAll "\"") | quote }}
            {{- end }}
            {{- range $secrets }}{{ if .name }}
            - --{{ .flag }}=/secrets/{{ .flag }}/{{ .key }}
            {{- end }}{{ end }}
            {{- range .Values.extraArgs }}
            - {{ quote . }}
            {{- end }}
          env:
            - name: NODE_NAME
              valueFrom:
                fieldRef:
                  fieldPath: spec.nodeName
          ports:
            - name: http
              containerPort: {{ .Values.listen.port }}
          startupProbe:
            httpGet: {path: /healthz, port: http}
            periodSeconds: 2
            failureThreshold: 150
          livenessProbe:
            httpGet: {path: /healthz, port: http}
            periodSeconds: 20
            timeoutSeconds: 10
          resources: {{- toYaml .Values.resources | nindent 12 }}
          securityContext:
            runAsUser: 0
            privileged: false
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities:
              drop: [ALL]
              add: {{ toJson .Values.capabilities }}
            seccompProfile:
              type: RuntimeDefault
            # The default policies keep a container from reading another's /proc entries.
            appArmorProfile:
              type: Unconfined
            seLinuxOptions:
              type: spc_t
          volumeMounts:
            - {name: pod-names, mountPath: /var/log/pods, readOnly: true}
            {{- if .Values.dir.enabled }}
            - {name: recordings, mountPath: /var/lib/clrprobe}
            {{- end }}
            {{- range $secrets }}{{ if .name }}
            - {name: {{ .flag }}, mountPath: /secrets/{{ .flag }}, readOnly: true}
            {{- end }}{{ end }}
      volumes:
        - name: pod-names
          hostPath: {path: {{ quote .Values.podLogsDir }}, type: Directory}
        {{- if .Values.dir.enabled }}
        - name: recordings
          hostPath: {path: {{ quote .Values.dir.hostPath }}, type: DirectoryOrCreate}
        {{- end }}
        {{- range $secrets }}{{ if .name }}
        - name: {{ .flag }}
          secret: {secretName: {{ quote .name }}, defaultMode: 256}
        {{- end }}{{ end }}
