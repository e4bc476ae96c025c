{{- if include "keeper.isSeed" . }}
apiVersion: v1
kind: Service
metadata:
  {{- include "keeper.metadata" . | nindent 2 }}
  annotations:
    networking.resources.gardener.cloud/from-world-to-ports: {{ include "keeper.ports" .Values.webhook.port }}
    networking.resources.gardener.cloud/from-all-webhook-targets-allowed-ports: {{ include "keeper.ports" .Values.webhook.port }}
    networking.resources.gardener.cloud/from-all-seed-scrape-targets-allowed-ports: {{ include "keeper.ports" .Values.metrics.port }}
    networking.resources.gardener.cloud/namespace-selectors: >-
      [{"matchLabels":{"kubernetes.io/metadata.name":"garden"}},{"matchLabels":{"gardener.cloud/role":"shoot"}}]
    networking.resources.gardener.cloud/pod-label-selector-namespace-alias: extensions
{{ include "keeper.serviceSpec" (list . 443) }}
{{- end }}
