{{/* The namespace of the Machines. It makes the names of cluster-wide objects unique. */}}
{{- define "keeper.namespace" -}}
{{ eq .Values.part "target" | ternary .Values.target.controlNamespace "" | default .Release.Namespace }}
{{- end }}

{{/* same, separate or none */}}
{{- define "keeper.target" -}}
{{- $separate := or .Values.gardener.enabled (eq .Values.target.cluster "separate") (eq .Values.part "target") }}
{{- if and $separate .Values.allNamespaces }}
{{- fail "allNamespaces cannot have a target cluster: Node names repeat across shoots" }}
{{- else if or .Values.allNamespaces (not (has "machine" .Values.controllers)) }}none
{{- else if $separate }}separate
{{- else }}{{ .Values.target.cluster }}
{{- end }}
{{- end }}

{{/* Not empty when this release's cluster holds the Nodes. */}}
{{- define "keeper.hasNodes" -}}
{{- if or (eq .Values.part "target") (eq (include "keeper.target" .) "same") }}true{{ end }}
{{- end }}

{{/* Takes the root and a prefix. The binary finds its webhook configurations by these names. */}}
{{- define "keeper.clusterMetadata" -}}
{{- $ := index . 0 -}}
name: {{ index . 1 }}.{{ include "keeper.namespace" $ }}
labels:
  {{- include "keeper.labels" $ | nindent 2 }}
{{- end }}

{{- define "keeper.webhookMetadata" -}}
{{- $ := index . 0 -}}
{{ include "keeper.clusterMetadata" . }}
{{- if and $.Values.certManager.enabled (eq $.Values.part "control") }}
annotations:
  cert-manager.io/inject-ca-from: {{ $.Release.Namespace }}/mcm-keeper
{{- end }}
{{- end }}

{{/* Takes the root, a path and a failure policy. caBundle is left out, so that an upgrade does not reset it. */}}
{{- define "keeper.webhook" -}}
{{- $ := index . 0 -}}
admissionReviewVersions: [v1]
failurePolicy: {{ index . 2 }}
sideEffects: None
timeoutSeconds: {{ $.Values.webhook.timeoutSeconds }}
clientConfig:
  {{- if eq $.Values.part "control" }}
  service:
    name: mcm-keeper
    namespace: {{ $.Release.Namespace | quote }}
    port: {{ $.Values.webhook.servicePort }}
    path: {{ index . 1 }}
  {{- else }}
  {{- $inSeed := printf "https://mcm-keeper.%s.svc:%v" (include "keeper.namespace" $) $.Values.webhook.servicePort }}
  {{- $url := $.Values.target.webhookURL | default (ternary $inSeed "" $.Values.gardener.enabled) }}
  url: {{ required "target.webhookURL is required" $url | trimSuffix "/" }}{{ index . 1 }}
  {{- if $.Values.certManager.enabled }}
  caBundle: {{ required "with certManager, target.caBundle is required" $.Values.target.caBundle | b64enc }}
  {{- end }}
  {{- end }}
{{- end }}

{{- define "keeper.namespaceSelector" -}}
{{- if .Values.allNamespaces -}}
namespaceSelector: {}
{{- else -}}
namespaceSelector:
  matchLabels:
    kubernetes.io/metadata.name: {{ .Release.Namespace | quote }}
{{- end }}
{{- end }}

{{/* Takes the root, the verbs that read and the verbs that write. */}}
{{- define "keeper.verbs" -}}
verbs: [{{ index . 1 }}{{ if eq (index . 0).Values.mode "enforce" }}, {{ index . 2 }}{{ end }}]
{{- end }}

{{- define "keeper.subjects" -}}
subjects:
{{- if eq .Values.part "target" }}
  {{- toYaml .Values.target.subjects | nindent 2 }}
{{- else }}
  - kind: ServiceAccount
    name: mcm-keeper
    namespace: {{ .Release.Namespace | quote }}
{{- end }}
{{- end }}

{{/* Takes the root and a prefix. */}}
{{- define "keeper.clusterBinding" -}}
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  {{- include "keeper.clusterMetadata" . | nindent 2 }}
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: ClusterRole
  name: {{ index . 1 }}.{{ include "keeper.namespace" (index . 0) }}
{{ include "keeper.subjects" (index . 0) }}
{{- end }}

{{/* Takes the root and a prefix. */}}
{{- define "keeper.caBundleRule" -}}
- apiGroups: [admissionregistration.k8s.io]
  resources: [mutatingwebhookconfigurations, validatingwebhookconfigurations]
  resourceNames: [{{ index . 1 }}.{{ include "keeper.namespace" (index . 0) }}]
  verbs: [get, list, watch, patch]
{{- end }}

{{/* Takes "object" or "oldObject". In CEL: the Node's note of who cordoned it, or ''. */}}
{{- define "keeper.cordonNote" -}}
{{- $all := printf "%s.metadata.annotations" . -}}
(has({{ $all }}) && 'mcm-keeper/cordoned-by' in {{ $all }} ? {{ $all }}['mcm-keeper/cordoned-by'] : '')
{{- end }}

{{/* The condition of the webhooks that fail closed. It must never match a controller's write, or a probe. */}}
{{- define "keeper.typoCondition" -}}
{{- $values := "now,when-failed,false,auto-preserved" }}
{{- $flags := regexFindAll `--preserve-values[= ]\S+` (join " " .Values.extraArgs) -1 }}
{{- with $flags }}{{ $values = substr (len "--preserve-values=") -1 (last .) }}{{ end }}
{{- $key := "'node.machine.sapcloud.io/preserve'" -}}
matchConditions:
  - name: unknown-preserve-value-from-a-person
    expression: >-
      !request.userInfo.username.startsWith('system:serviceaccount:') && !(has(request.dryRun) && request.dryRun) &&
      has(object.metadata.annotations) && {{ $key }} in object.metadata.annotations &&
      !(has(oldObject.metadata.annotations) && {{ $key }} in oldObject.metadata.annotations &&
      oldObject.metadata.annotations[{{ $key }}] == object.metadata.annotations[{{ $key }}]) &&
      !(object.metadata.annotations[{{ $key }}] in {{ splitList "," $values | toJson }})
{{- end }}

{{/* Gardener deletes a shoot's namespace with the shoot, and its records have to outlive that. */}}
{{- define "keeper.recordNamespace" -}}
{{ .Values.recordNamespace | default (ternary "garden" "" .Values.gardener.enabled) }}
{{- end }}

{{/* An upgrade with --reuse-values lacks the values that are new. */}}
{{- define "keeper.managerLease" -}}
{{ .Values.mcmManagerLease | default "machine-controller-manager" }}
{{- end }}
