{{- if include "keeper.isSeed" . }}
apiVersion: apps/v1
kind: Deployment
metadata:
  {{- include "keeper.metadata" . | nindent 2 }}
  annotations:
    # Without this, no shoot of the seed is reconciled while our pods are unhealthy or rolling.
    resources.gardener.cloud/skip-health-check: "true"
spec:
  {{- include "keeper.rollout" . | nindent 2 }}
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
      {{- include "keeper.podSpec" . | nindent 6 }}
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
            {{- include "keeper.commonArgs" . | nindent 12 }}
          {{- include "keeper.containerSettings" . | nindent 10 }}
---
{{ include "keeper.disruptionBudget" . }}
{{- end }}
