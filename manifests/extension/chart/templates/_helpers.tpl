{{/* A seed has one of each. The binary's webhook configurations have this name too. */}}
{{- define "keeper.clusterMetadata" -}}
name: mcm-keeper-seed
labels:
  {{- include "keeper.labels" . | nindent 2 }}
{{- end }}

{{- define "keeper.subjects" -}}
subjects:
  - kind: ServiceAccount
    name: mcm-keeper
    namespace: {{ .Release.Namespace | quote }}
{{- end }}

{{/* Gardener also gives this chart to each self-hosted shoot, whatever the seedSelector. Not empty on a seed, and
where nobody says what the cluster is. */}}
{{- define "keeper.isSeed" -}}
{{- if dig "clusterTypes" "seedCluster" true (.Values.gardener | default dict) }}true{{ end }}
{{- end }}
