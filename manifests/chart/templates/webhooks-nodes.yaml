{{- if include "keeper.hasNodes" . -}}
apiVersion: admissionregistration.k8s.io/v1
kind: MutatingWebhookConfiguration
metadata:
  {{- include "keeper.webhookMetadata" (list . "mcm-keeper-nodes") | nindent 2 }}
webhooks:
  - name: cordons.nodes.mcm-keeper
    {{- include "keeper.webhook" (list . "/mutate") | nindent 4 }}
    reinvocationPolicy: IfNeeded
    rules:
      - apiGroups: [""]
        apiVersions: [v1]
        resources: [nodes]
        operations: [UPDATE]
    matchConditions:
      - name: cordon-or-its-note
        expression: >-
          (has(oldObject.spec.unschedulable) && oldObject.spec.unschedulable) !=
          (has(object.spec.unschedulable) && object.spec.unschedulable) ||
          (has(object.spec.unschedulable) && object.spec.unschedulable ?
          {{ include "keeper.cordonNote" "oldObject" }} : '') !=
          {{ include "keeper.cordonNote" "object" }}
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingWebhookConfiguration
metadata:
  {{- include "keeper.webhookMetadata" (list . "mcm-keeper-nodes") | nindent 2 }}
webhooks:
  - name: checks.nodes.mcm-keeper
    {{- include "keeper.webhook" (list . "/validate") | nindent 4 }}
    rules:
      - apiGroups: [""]
        apiVersions: [v1]
        resources: [nodes]
        operations: [CREATE, UPDATE]
    matchConditions:
      - name: new-preserve-value
        expression: >-
          has(object.metadata.annotations) &&
          'node.machine.sapcloud.io/preserve' in object.metadata.annotations &&
          (oldObject == null || !has(oldObject.metadata.annotations) ||
          !('node.machine.sapcloud.io/preserve' in oldObject.metadata.annotations) ||
          oldObject.metadata.annotations['node.machine.sapcloud.io/preserve'] !=
          object.metadata.annotations['node.machine.sapcloud.io/preserve'])
{{- end }}
