{{- if include "keeper.isSeed" . }}
# RBAC cannot confine a creation, or a write to a prefix. This applies to mcm-keeper's own requests alone.
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  {{- include "keeper.clusterMetadata" . | nindent 2 }}
spec:
  failurePolicy: Fail
  matchConstraints:
    resourceRules:
      - apiGroups: [""]
        apiVersions: [v1]
        resources: [secrets, configmaps]
        operations: [CREATE, UPDATE, DELETE]
      - apiGroups: [resources.gardener.cloud]
        apiVersions: ["*"]
        resources: [managedresources]
        operations: [CREATE, UPDATE, DELETE]
      - apiGroups: [machine.sapcloud.io]
        apiVersions: ["*"]
        resources: [machines]
        operations: [CREATE, UPDATE, DELETE]
  matchConditions:
    - name: by-mcm-keeper
      expression: request.userInfo.username == 'system:serviceaccount:{{ .Release.Namespace }}:mcm-keeper'
  variables:
    - name: resource
      expression: request.resource.resource
    - name: name
      expression: "(object != null ? object : oldObject).metadata.name"
    - name: labels
      expression: "object != null && has(object.metadata.labels) ? object.metadata.labels : {}"
    - name: annotations
      expression: "object != null && has(object.metadata.annotations) ? object.metadata.annotations : {}"
    - name: wasReclaim
      expression: oldObject != null && oldObject.metadata.?labels[?'mcm-keeper/reclaim'].orValue('') == 'true'
  validations:
    - message: mcm-keeper may create and delete only the Machines of reclaims, and may turn no other into one
      expression: >-
        variables.resource != 'machines' || variables.wasReclaim ||
        (request.operation == 'UPDATE' && variables.labels[?'mcm-keeper/reclaim'].orValue('') != 'true') ||
        (request.operation == 'CREATE' && variables.labels[?'mcm-keeper/reclaim'].orValue('') == 'true' &&
        object.spec.class.name == 'no_such_class' && !has(object.metadata.ownerReferences))
    - message: mcm-keeper may write only its own ConfigMaps
      expression: variables.resource != 'configmaps' || variables.name.startsWith('mcm-keeper-')
    - message: mcm-keeper may write only its own Secrets
      expression: >-
        variables.resource != 'secrets' || variables.name.startsWith('mcm-keeper-stand-in-') ||
        variables.name in ['shoot-access-mcm-keeper', 'managedresource-mcm-keeper'] ||
        (variables.name in ['mcm-keeper-certs', 'mcm-keeper-record-key'] &&
        request.namespace == '{{ .Release.Namespace }}')
    - message: mcm-keeper may ask only for its own token, and only in a shoot
      expression: >-
        variables.resource != 'secrets' || object == null ||
        (object.type in ['Opaque', 'kubernetes.io/tls'] &&
        (!('resources.gardener.cloud/purpose' in variables.labels) ||
        (variables.name == 'shoot-access-mcm-keeper' &&
        variables.labels[?'resources.gardener.cloud/class'].orValue('') == 'shoot' &&
        variables.annotations[?'serviceaccount.resources.gardener.cloud/name'].orValue('') == 'mcm-keeper' &&
        !('token-requestor.resources.gardener.cloud/target-secret-name' in variables.annotations))))
    - message: mcm-keeper may write only its own ManagedResources, and only for a shoot
      expression: >-
        variables.resource != 'managedresources' ||
        (variables.name == 'mcm-keeper' &&
        (object == null ||
        (!has(object.spec.class) && object.spec.secretRefs.all(ref, ref.name == 'managedresource-mcm-keeper'))))
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  {{- include "keeper.clusterMetadata" . | nindent 2 }}
spec:
  policyName: mcm-keeper-seed
  validationActions: [Deny]
{{- end }}
