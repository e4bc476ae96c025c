{{- $reader := .Values.readerRole | default dict }}
{{- if and $reader.create (include "keeper.isSeed" .) -}}
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: mcm-keeper-reader
  labels:
    {{- include "keeper.labels" . | nindent 4 }}
rules:
{{ include "keeper.readerRules" $reader }}
- apiGroups: [extensions.gardener.cloud]
  resources: [clusters]
  verbs: [get]
{{- end }}
