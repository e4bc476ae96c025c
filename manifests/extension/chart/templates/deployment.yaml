{{- if include "keeper.isSeed" . }}
apiVersion: apps/v1
kind: Deployment
metadata:
  {{- include "keeper.metadata" . | nindent 2 }}
  annotations:
    # Without this, no shoot of the seed is reconciled while our pods are unhealthy or rolling.
    resources.gardener.cloud/skip-health-check: "true"
spec:
  replicas: {{ .Values.replicas }}
  strategy:
    rollingUpdate:
      maxUnavailable: 0
  selector:
    matchLabels:
      {{- include "keeper.selector" . | nindent 6 }}
  template:
    metadata:
      labels:
        {{- include "keeper.labels" . | nindent 8 }}
        networking.gardener.cloud/to-dns: allowed
        networking.gardener.cloud/to-runtime-apiserver: allowed
        networking.resources.gardener.cloud/to-all-shoots-kube-apiserver-tcp-443: allowed
        {{- with .Values.podLabels }}
        {{- toYaml . | nindent 8 }}
        {{- end }}
      annotations:
        {{- $scrape := dict "prometheus.io/scrape" "true" "prometheus.io/name" "mcm-keeper" }}
        {{- $_ := set $scrape "prometheus.io/port" (toString .Values.metrics.port) }}
        {{- merge dict (.Values.podAnnotations | default dict) $scrape | toYaml | nindent 8 }}
    spec:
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
              {{- include "keeper.selector" . | nindent 14 }}
      {{- range $key := list "imagePullSecrets" "priorityClassName" "nodeSelector" "tolerations" }}
      {{- with index $.Values $key }}
      {{ $key }}: {{ toJson . }}
      {{- end }}
      {{- end }}
      containers:
        - name: mcm-keeper
          image: {{ .Values.image.repository }}:{{ .Values.image.tag | default .Chart.AppVersion }}
          imagePullPolicy: {{ .Values.image.pullPolicy }}
          args:
            - serve
            - --seed
            - --mode={{ .Values.mode }}
            - --namespace={{ .Release.Namespace }}
            - --record-namespace={{ .Values.recordNamespace }}
            - --shoot-server={{ .Values.shootServer }}
            - --webhook-url={{ .Values.webhookURL | default (printf "https://mcm-keeper.%s:443" .Release.Namespace) }}
            - --owner-role=mcm-keeper-seed
            - --cert-secret=mcm-keeper-certs
            - --webhook-port={{ .Values.webhook.port }}
            - --metrics-port={{ .Values.metrics.port }}
            - --shutdown-delay={{ .Values.shutdownDelay }}
            - --log-format={{ .Values.logFormat }}
            - --log-level={{ .Values.logLevel }}
            {{- range .Values.extraArgs }}
            - {{ quote . }}
            {{- end }}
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
            {{- toYaml .Values.resources | nindent 12 }}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities:
              drop: [ALL]
---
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
