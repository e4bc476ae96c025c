{{- if include "keeper.isSeed" . }}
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
- apiGroups: [""]
  resources: [secrets]
  resourceNames: [mcm-keeper-certs]
  verbs: [watch]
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
---
# It has the rights to enforce in any mode, since a label can ask for that at any time. policy.yaml narrows the writes.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  {{- include "keeper.clusterMetadata" . | nindent 2 }}
rules:
- apiGroups: [machine.sapcloud.io]
  resources: [machines]
  verbs: [get, list, watch, create, patch, delete]
- apiGroups: [machine.sapcloud.io]
  resources: [machines/status]
  verbs: [patch]
- apiGroups: [machine.sapcloud.io]
  resources: [machineclasses]
  verbs: [get, list, watch, create, patch, delete]
- apiGroups: [machine.sapcloud.io]
  resources: [machinesets, machinedeployments]
  verbs: [list, watch]
- apiGroups: [""]
  resources: [configmaps]
  verbs: [get, list, watch, create, patch, delete]
- apiGroups: [""]
  resources: [secrets]
  verbs: [get, list, create, patch, delete]
- apiGroups: [""]
  resources: [secrets]
  resourceNames: [shoot-access-mcm-keeper, managedresource-mcm-keeper]
  verbs: [watch]
- apiGroups: [""]
  resources: [events]
  verbs: [get, list, create, patch]
- apiGroups: [""]
  resources: [namespaces]
  verbs: [get, list, watch]
- apiGroups: [extensions.gardener.cloud]
  resources: [clusters]
  verbs: [get, list, watch]
- apiGroups: [resources.gardener.cloud]
  resources: [managedresources]
  verbs: [create]
- apiGroups: [resources.gardener.cloud]
  resources: [managedresources]
  resourceNames: [mcm-keeper]
  verbs: [list, watch, patch, delete]
- apiGroups: [coordination.k8s.io]
  resources: [leases]
  resourceNames: [machine-controller, machine-controller-manager]
  verbs: [get, list]
- apiGroups: [coordination.k8s.io]
  resources: [leases]
  resourceNames: [mcm-keeper]
  verbs: [list, watch]
- apiGroups: [apps]
  resources: [deployments]
  resourceNames: [mcm-keeper]
  verbs: [list, watch]
- apiGroups: [rbac.authorization.k8s.io]
  resources: [clusterroles]
  resourceNames: [mcm-keeper-seed]
  verbs: [list, watch]
# Where owner references are guarded, only who may delete an object may give it a new owner.
- apiGroups: [admissionregistration.k8s.io]
  resources: [mutatingwebhookconfigurations, validatingwebhookconfigurations]
  resourceNames: [mcm-keeper-seed]
  verbs: [get, list, watch, create, patch, delete]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  {{- include "keeper.clusterMetadata" . | nindent 2 }}
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: ClusterRole
  name: mcm-keeper-seed
{{ include "keeper.subjects" . }}
{{- end }}
