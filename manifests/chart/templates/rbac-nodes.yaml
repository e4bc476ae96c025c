{{- if include "keeper.hasNodes" . -}}
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  {{- include "keeper.clusterMetadata" (list . "mcm-keeper-nodes") | nindent 2 }}
rules:
- apiGroups: [""]
  resources: [nodes]
  {{ include "keeper.verbs" (list . "get, list, watch" "patch, delete") }}
- apiGroups: [""]
  resources: [pods]
  verbs: [list]
- apiGroups: [policy]
  resources: [poddisruptionbudgets]
  verbs: [list]
{{- if eq .Values.mode "enforce" }}
- apiGroups: [""]
  resources: [nodes/status]
  verbs: [patch]
- apiGroups: [""]
  resources: [pods/eviction]
  verbs: [create]
{{- end }}
{{- if not .Values.certManager.enabled }}
{{ include "keeper.caBundleRule" (list . "mcm-keeper-nodes") }}
{{- end }}
---
{{ include "keeper.clusterBinding" (list . "mcm-keeper-nodes") }}
{{- end }}
