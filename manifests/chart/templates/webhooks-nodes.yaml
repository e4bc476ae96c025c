{{- if include "keeper.hasNodes" . -}}
apiVersion: admissionregistration.k8s.io/v1
kind: MutatingWebhookConfiguration
metadata:
  {{- include "keeper.webhookMetadata" (list . "mcm-keeper-nodes") | nindent 2 }}
webhooks:
  - name: cordons.nodes.mcm-keeper
    {{- include "keeper.webhook" (list . "/mutate" "Ignore") | nindent 4 }}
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
    {{- include "keeper.webhook" (list . "/validate" "Ignore") | nindent 4 }}
    rules:
      - apiGroups: [""]
        apiVersions: [v1]
        resources: [nodes]
        operations: [CREATE, UPDATE]
    matchConditions:
      - name: new-preserve-value-or-key-of-ours
        expression: >-
          has(object.metadata.annotations) &&
          object.metadata.annotations.exists(key,
          (key == 'node.machine.sapcloud.io/preserve' ||
          key.startsWith('mcm-keeper/') && key != 'mcm-keeper/cordoned-by') &&
          (oldObject == null || !has(oldObject.metadata.annotations) || !(key in oldObject.metadata.annotations) ||
          oldObject.metadata.annotations[key] != object.metadata.annotations[key]))
  {{- /* Gardener allows a shoot no Node webhook that fails closed. */}}
  {{- if and (eq .Values.mode "enforce") (not .Values.gardener.enabled) }}
  - name: preserve.nodes.mcm-keeper
    {{- include "keeper.webhook" (list . "/validate" "Fail") | nindent 4 }}
    rules:
      - apiGroups: [""]
        apiVersions: [v1]
        resources: [nodes]
        operations: [UPDATE]
    {{- include "keeper.typoCondition" . | nindent 4 }}
  {{- end }}
{{- end }}
