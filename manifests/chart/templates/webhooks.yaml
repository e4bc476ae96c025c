{{- if and (eq .Values.part "control") (has "machine" .Values.controllers) -}}
apiVersion: admissionregistration.k8s.io/v1
kind: MutatingWebhookConfiguration
metadata:
  {{- include "keeper.webhookMetadata" (list . "mcm-keeper") | nindent 2 }}
webhooks:
  - name: stamps.machines.mcm-keeper
    {{- include "keeper.webhook" (list . "/mutate" "Ignore") | nindent 4 }}
    {{- include "keeper.namespaceSelector" . | nindent 4 }}
    reinvocationPolicy: IfNeeded
    rules:
      - apiGroups: [machine.sapcloud.io]
        apiVersions: [v1alpha1]
        resources: [machines, machineclasses]
        operations: [CREATE, UPDATE]
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingWebhookConfiguration
metadata:
  {{- include "keeper.webhookMetadata" (list . "mcm-keeper") | nindent 2 }}
webhooks:
  - name: checks.machines.mcm-keeper
    {{- include "keeper.webhook" (list . "/validate" "Ignore") | nindent 4 }}
    {{- include "keeper.namespaceSelector" . | nindent 4 }}
    rules:
      - apiGroups: [machine.sapcloud.io]
        apiVersions: [v1alpha1]
        resources: [machines]
        operations: [CREATE, UPDATE]
      - apiGroups: [machine.sapcloud.io]
        apiVersions: [v1alpha1]
        resources: [machineclasses]
        operations: [CREATE, UPDATE, DELETE]
  {{- if eq .Values.mode "enforce" }}
  - name: preserve.machines.mcm-keeper
    {{- include "keeper.webhook" (list . "/validate" "Fail") | nindent 4 }}
    {{- include "keeper.namespaceSelector" . | nindent 4 }}
    rules:
      - apiGroups: [machine.sapcloud.io]
        apiVersions: [v1alpha1]
        resources: [machines]
        operations: [UPDATE]
    {{- include "keeper.typoCondition" . | nindent 4 }}
  {{- end }}
{{- end }}
