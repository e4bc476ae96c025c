{{- define "keeper.workRules" }}
{{- if has "machine" .Values.controllers }}
- apiGroups: [machine.sapcloud.io]
  resources: [machines]
  {{ include "keeper.verbs" (list . "get, list, watch" "create, patch, delete") }}
- apiGroups: [machine.sapcloud.io]
  resources: [machineclasses]
  {{ include "keeper.verbs" (list . "get, list, watch" "create, patch, delete") }}
- apiGroups: [machine.sapcloud.io]
  resources: [machinesets, machinedeployments]
  verbs: [list, watch]
- apiGroups: [""]
  resources: [secrets]
  {{ include "keeper.verbs" (list . "get, list" "create, patch, delete") }}
- apiGroups: [""]
  resources: [namespaces]
  verbs: [get]
{{- if ne .Values.mcmLease "none" }}
- apiGroups: [coordination.k8s.io]
  resources: [leases]
  resourceNames: [{{ .Values.mcmLease | quote }}, {{ include "keeper.managerLease" . | quote }}]
  verbs: [get{{ if .Values.allNamespaces }}, list{{ end }}]
{{- end }}
{{- if eq .Values.mode "enforce" }}
- apiGroups: [machine.sapcloud.io]
  resources: [machines/status]
  verbs: [patch]
- apiGroups: [""]
  resources: [events]
  verbs: [get, list, create, patch]
{{- end }}
{{- end }}
{{- if has "topology" .Values.controllers }}
- apiGroups: [cluster.x-k8s.io]
  resources: [clusters]
  verbs: [get, list, watch]
- apiGroups: [cluster.x-k8s.io]
  resources: [machinesets, machinedeployments]
  {{ include "keeper.verbs" (list . "list, watch" "patch") }}
{{- end }}
{{- end }}

{{- if eq .Values.part "control" }}
{{- $writesCABundle := and (has "machine" .Values.controllers) (not .Values.certManager.enabled) -}}
apiVersion: v1
kind: ServiceAccount
metadata:
  {{- include "keeper.metadata" . | nindent 2 }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  {{- include "keeper.metadata" . | nindent 2 }}
rules:
- apiGroups: [coordination.k8s.io]
  resources: [leases]
  verbs: [create]
- apiGroups: [coordination.k8s.io]
  resources: [leases]
  resourceNames: [mcm-keeper]
  verbs: [get, patch]
{{- if not .Values.certManager.enabled }}
- apiGroups: [""]
  resources: [secrets]
  verbs: [create]
- apiGroups: [""]
  resources: [secrets]
  resourceNames: [mcm-keeper-certs]
  verbs: [get, list, watch, patch]
{{- end }}
{{- if has "machine" .Values.controllers }}
- apiGroups: [""]
  resources: [configmaps]
  {{ include "keeper.verbs" (list . "get, list, watch" "create, patch, delete") }}
{{- end }}
{{- if not .Values.allNamespaces }}
{{- include "keeper.workRules" . }}
{{- end }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  {{- include "keeper.metadata" . | nindent 2 }}
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: Role
  name: mcm-keeper
{{ include "keeper.subjects" . }}
{{- if or $writesCABundle .Values.allNamespaces }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  {{- include "keeper.clusterMetadata" (list . "mcm-keeper") | nindent 2 }}
rules:
{{- if $writesCABundle }}
{{ include "keeper.caBundleRule" (list . "mcm-keeper") }}
{{- end }}
{{- if .Values.allNamespaces }}
{{- include "keeper.workRules" . }}
{{- end }}
---
{{ include "keeper.clusterBinding" (list . "mcm-keeper") }}
{{- end }}
{{- end }}
