{{/* The rights of status, explain, history, records and log in the control cluster. Takes the values of readerRole. */}}
{{- define "keeper.readerRules" -}}
- apiGroups: [machine.sapcloud.io]
  resources: [machines, machineclasses]
  verbs: [get, list, watch]
- apiGroups: [machine.sapcloud.io]
  resources: [machinesets, machinedeployments]
  verbs: [list, watch]
- apiGroups: [""]
  resources: [configmaps, namespaces]
  verbs: [get, list, watch]
- apiGroups: [""]
  resources: [events]
  verbs: [list]
- apiGroups: [coordination.k8s.io]
  resources: [leases]
  verbs: [get, list]
{{- if dig "secrets" true . }}
- apiGroups: [""]
  resources: [secrets]
  verbs: [get, list]
{{- end }}
{{- end }}
