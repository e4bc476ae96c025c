{{- if include "keeper.isSeed" . }}
{{- $stack := include "keeper.stack" . }}
{{- if eq $stack "operator" }}
{{- $where := list . .Release.Namespace "" -}}
{{ include "keeper.serviceMonitor" $where }}
---
{{ include "keeper.prometheusRule" $where }}
---
{{ include "keeper.dashboard" $where }}
{{- else if eq $stack "gardener" }}
{{- $where := list . "garden" "aggregate" -}}
# The seed's Prometheus scrapes our pods, and only the aggregate one has an Alertmanager. This takes our series there.
apiVersion: monitoring.coreos.com/v1alpha1
kind: ScrapeConfig
metadata:
  {{- include "keeper.prometheusMetadata" $where | nindent 2 }}
spec:
  metricsPath: /federate
  honorLabels: true
  honorTimestamps: false
  params:
    match[]:
      - '{__name__=~"mcm_keeper_.+"}'
      - prometheus_build_info # gardenlet can take a scrape that yields nothing for a fault of the seed
  staticConfigs:
    - targets: ["prometheus-seed.garden.svc:80"]
---
{{ include "keeper.prometheusRule" $where }}
---
{{ include "keeper.dashboard" (list . "garden" "seed") }}
{{- end }}
{{- end }}
