{{- if eq .Values.part "control" -}}
apiVersion: v1
kind: Service
metadata:
  {{- include "keeper.metadata" . | nindent 2 }}
  {{- if .Values.gardener.enabled }}
  {{- $ports := list (dict "protocol" "TCP" "port" .Values.webhook.port) | toJson | quote }}
  annotations:
    networking.resources.gardener.cloud/from-world-to-ports: {{ $ports }}
    networking.resources.gardener.cloud/from-all-webhook-targets-allowed-ports: {{ $ports }}
    {{- $ports = list (dict "protocol" "TCP" "port" .Values.metrics.port) | toJson | quote }}
    networking.resources.gardener.cloud/from-all-scrape-targets-allowed-ports: {{ $ports }}
  {{- end }}
spec:
  selector:
    {{- include "keeper.selector" . | nindent 4 }}
  ports:
    - name: webhook
      port: {{ .Values.webhook.servicePort }}
      targetPort: {{ .Values.webhook.port }}
    - name: metrics
      port: {{ .Values.metrics.port }}
      targetPort: {{ .Values.metrics.port }}
{{- end }}
