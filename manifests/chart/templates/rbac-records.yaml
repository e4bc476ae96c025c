{{- $namespace := include "keeper.recordNamespace" . | default .Release.Namespace }}
{{- if and (eq .Values.part "control") (has "machine" .Values.controllers) (ne $namespace .Release.Namespace) }}
{{- $name := printf "mcm-keeper-records.%s" .Release.Namespace -}}
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  {{- include "keeper.clusterMetadata" (list . "mcm-keeper-records") | nindent 2 }}
  namespace: {{ $namespace | quote }}
rules:
- apiGroups: [""]
  resources: [configmaps]
  {{ include "keeper.verbs" (list . "get, list, watch" "create, patch, delete") }}
- apiGroups: [""]
  resources: [namespaces]
  verbs: [get]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  {{- include "keeper.clusterMetadata" (list . "mcm-keeper-records") | nindent 2 }}
  namespace: {{ $namespace | quote }}
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: Role
  name: {{ $name }}
{{ include "keeper.subjects" . }}
{{- end }}
