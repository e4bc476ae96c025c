{{- if eq .Values.part "control" -}}
apiVersion: v1
kind: Service
metadata:
  {{- include "keeper.metadata" . | nindent 2 }}
  {{- if .Values.gardener.enabled }}
  annotations:
    networking.resources.gardener.cloud/from-world-to-ports: {{ include "keeper.ports" .Values.webhook.port }}
    networking.resources.gardener.cloud/from-all-webhook-targets-allowed-ports: {{ include "keeper.ports" .Values.webhook.port }}
    networking.resources.gardener.cloud/from-all-scrape-targets-allowed-ports: {{ include "keeper.ports" .Values.metrics.port }}
  {{- end }}
{{ include "keeper.serviceSpec" (list . .Values.webhook.servicePort) }}
{{- end }}
