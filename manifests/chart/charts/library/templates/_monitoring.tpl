{{/* `helm upgrade --reuse-values` may leave .Values.monitoring out. */}}

{{/* none, operator or gardener */}}
{{- define "keeper.stack" -}}
{{ (.Values.monitoring).stack | default "none" }}
{{- end }}

{{/* Takes the root, a name, a namespace, and more labels. */}}
{{- define "keeper.monitoringMetadata" -}}
{{- $ := index . 0 -}}
name: {{ index . 1 }}
namespace: {{ index . 2 | quote }}
labels:
  {{- merge dict (index . 3) (include "keeper.labels" $ | fromYaml) | toYaml | nindent 2 }}
{{- end }}

{{/* Takes the root, a namespace, and which of Gardener's Prometheus instances it is for, if any. */}}
{{- define "keeper.prometheusMetadata" -}}
{{- $ := index . 0 }}
{{- $instance := index . 2 }}
{{- $name := list $instance "mcm-keeper" | compact | join "-" }}
{{- $labels := merge dict ($.Values.monitoring.labels | default dict) (ternary dict (dict "prometheus" $instance) (empty $instance)) }}
{{- include "keeper.monitoringMetadata" (list $ $name (index . 1) $labels) }}
{{- end }}

{{/* Takes the same. */}}
{{- define "keeper.serviceMonitor" -}}
apiVersion: monitoring.coreos.com/v1
kind: ServiceMonitor
metadata:
  {{- include "keeper.prometheusMetadata" . | nindent 2 }}
spec:
  selector:
    matchLabels:
      {{- include "keeper.selector" (index . 0) | nindent 6 }}
  endpoints:
    - port: metrics
{{- end }}

{{/* Takes the same. The rules see this release alone, so that several can share a Prometheus. */}}
{{- define "keeper.prometheusRule" -}}
{{- $ := index . 0 }}
{{- $ours := printf "namespace=%q" $.Release.Namespace }}
{{- $routing := ternary dict (dict "service" "mcm-keeper" "type" "seed" "visibility" "operator") (empty (index . 2)) }}
{{- $spec := $.Files.Get "monitoring/alerts.yaml" | fromYaml }}
{{- range (first $spec.groups).rules }}
{{- $expr := regexReplaceAll `(mcm_keeper_\w+)(?:\{([^}]*)\})?` .expr (printf "${1}{%s,${2}}" $ours) }}
{{- $_ := set . "expr" (replace ",}" "}" $expr) }}
{{- $_ = set . "labels" (merge dict ($.Values.monitoring.alertLabels | default dict) .labels $routing) }}
{{- $url := list (trimSuffix "/" ($.Values.monitoring.repositoryURL | default "")) .annotations.runbook_url }}
{{- $_ = set .annotations "runbook_url" (compact $url | join "/") }}
{{- end -}}
apiVersion: monitoring.coreos.com/v1
kind: PrometheusRule
metadata:
  {{- include "keeper.prometheusMetadata" . | nindent 2 }}
spec:
  {{- toYaml $spec | nindent 2 }}
{{- end }}

{{/* Takes the root, a namespace, and which of Gardener's Plutono instances it is for, if any. */}}
{{- define "keeper.dashboard" -}}
{{- $ := index . 0 }}
{{- if ne (toString $.Values.monitoring.dashboard) "false" }}
{{- $plutono := dict (print "dashboard.monitoring.gardener.cloud/" (index . 2)) "true" }}
{{- $labels := ternary (dict "grafana_dashboard" "1") $plutono (empty (index . 2)) }}
{{- $labels = merge dict ($.Values.monitoring.dashboardLabels | default dict) $labels -}}
apiVersion: v1
kind: ConfigMap
metadata:
  {{- include "keeper.monitoringMetadata" (list $ "mcm-keeper-dashboard" (index . 1) $labels) | nindent 2 }}
data:
  mcm-keeper.json: {{ $.Files.Get "monitoring/dashboard.json" | fromJson | toJson | quote }}
{{- end }}
{{- end }}
