{{- if and (eq .Values.part "control") .Values.gardener.enabled -}}
# gardener-resource-manager creates this ServiceAccount in the shoot, and keeps its token here.
apiVersion: v1
kind: Secret
metadata:
  name: shoot-access-mcm-keeper
  namespace: {{ .Release.Namespace | quote }}
  labels:
    {{- include "keeper.labels" . | nindent 4 }}
    resources.gardener.cloud/purpose: token-requestor
    resources.gardener.cloud/class: shoot
  annotations:
    serviceaccount.resources.gardener.cloud/name: mcm-keeper
    serviceaccount.resources.gardener.cloud/namespace: kube-system
{{- end }}
