{{- define "keeper.selector" -}}
app.kubernetes.io/name: mcm-keeper
{{- end }}

{{- define "keeper.labels" -}}
{{ include "keeper.selector" . }}
app.kubernetes.io/version: {{ .Chart.AppVersion | quote }}
{{- end }}

{{- define "keeper.metadata" -}}
name: mcm-keeper
namespace: {{ .Release.Namespace | quote }}
labels:
  {{- include "keeper.labels" . | nindent 2 }}
{{- end }}

{{/* Takes a port. */}}
{{- define "keeper.ports" -}}
{{ list (dict "protocol" "TCP" "port" .) | toJson | quote }}
{{- end }}

{{- define "keeper.rollout" -}}
replicas: {{ .Values.replicas }}
strategy:
  rollingUpdate:
    maxUnavailable: 0
selector:
  matchLabels:
    {{- include "keeper.selector" . | nindent 4 }}
{{- end }}

{{- define "keeper.podSpec" -}}
serviceAccountName: mcm-keeper
automountServiceAccountToken: true
terminationGracePeriodSeconds: 45
securityContext:
  runAsNonRoot: true
  runAsUser: 65532
  runAsGroup: 65532
  seccompProfile:
    type: RuntimeDefault
topologySpreadConstraints:
  - topologyKey: kubernetes.io/hostname
    maxSkew: 1
    whenUnsatisfiable: ScheduleAnyway
    labelSelector:
      matchLabels:
        {{- include "keeper.selector" . | nindent 8 }}
{{- range $key := list "imagePullSecrets" "priorityClassName" "nodeSelector" "tolerations" }}
{{- with index $.Values $key }}
{{ $key }}: {{ toJson . }}
{{- end }}
{{- end }}
{{- end }}

{{- define "keeper.commonArgs" -}}
- --webhook-port={{ .Values.webhook.port }}
- --metrics-port={{ .Values.metrics.port }}
- --shutdown-delay={{ .Values.shutdownDelay }}
- --log-format={{ .Values.logFormat }}
- --log-level={{ .Values.logLevel }}
{{- range .Values.extraArgs }}
- {{ quote . }}
{{- end }}
{{- end }}

{{- define "keeper.containerSettings" -}}
ports:
  - name: webhook
    containerPort: {{ .Values.webhook.port }}
  - name: metrics
    containerPort: {{ .Values.metrics.port }}
livenessProbe:
  httpGet:
    path: /healthz
    port: metrics
readinessProbe:
  httpGet:
    path: /readyz
    port: metrics
  periodSeconds: 5
resources:
  {{- toYaml .Values.resources | nindent 2 }}
securityContext:
  allowPrivilegeEscalation: false
  readOnlyRootFilesystem: true
  capabilities:
    drop: [ALL]
{{- end }}

{{- define "keeper.disruptionBudget" -}}
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  {{- include "keeper.metadata" . | nindent 2 }}
spec:
  maxUnavailable: 1
  unhealthyPodEvictionPolicy: AlwaysAllow
  selector:
    matchLabels:
      {{- include "keeper.selector" . | nindent 6 }}
{{- end }}

{{/* Takes the root and the webhook's port on the Service. */}}
{{- define "keeper.serviceSpec" -}}
{{- $ := index . 0 -}}
spec:
  selector:
    {{- include "keeper.selector" $ | nindent 4 }}
  ports:
    - name: webhook
      port: {{ index . 1 }}
      targetPort: {{ $.Values.webhook.port }}
    - name: metrics
      port: {{ $.Values.metrics.port }}
      targetPort: {{ $.Values.metrics.port }}
{{- end }}
