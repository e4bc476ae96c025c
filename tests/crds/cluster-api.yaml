# Small stand-ins for Cluster API's CRDs. CRD_DIR selects the real ones.
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: clusters.cluster.x-k8s.io
spec:
  group: cluster.x-k8s.io
  scope: Namespaced
  names: {kind: Cluster, plural: clusters}
  versions:
    - name: v1beta1
      served: true
      storage: false
      schema: &any
        openAPIV3Schema: {type: object, x-kubernetes-preserve-unknown-fields: true}
    - {name: v1beta2, served: true, storage: true, schema: *any}
---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: machinesets.cluster.x-k8s.io
spec:
  group: cluster.x-k8s.io
  scope: Namespaced
  names: {kind: MachineSet, plural: machinesets}
  versions:
    - name: v1beta1
      served: true
      storage: false
      schema: &any
        openAPIV3Schema: {type: object, x-kubernetes-preserve-unknown-fields: true}
    - {name: v1beta2, served: true, storage: true, schema: *any}
---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: machinedeployments.cluster.x-k8s.io
spec:
  group: cluster.x-k8s.io
  scope: Namespaced
  names: {kind: MachineDeployment, plural: machinedeployments}
  versions:
    - name: v1beta1
      served: true
      storage: false
      schema: &any
        openAPIV3Schema: {type: object, x-kubernetes-preserve-unknown-fields: true}
    - {name: v1beta2, served: true, storage: true, schema: *any}
