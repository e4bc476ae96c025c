{{- $reader := .Values.readerRole | default dict }}
{{- if $reader.create -}}
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  {{- include "keeper.clusterMetadata" (list . "mcm-keeper-reader") | nindent 2 }}
rules:
{{- if eq .Values.part "control" }}
{{ include "keeper.readerRules" $reader }}
{{- end }}
{{- if include "keeper.hasNodes" . }}
- apiGroups: [""]
  resources: [nodes]
  verbs: [get, list, watch]
- apiGroups: [""]
  resources: [pods]
  verbs: [list]
- apiGroups: [policy]
  resources: [poddisruptionbudgets]
  verbs: [list]
{{- end }}
{{- end }}
