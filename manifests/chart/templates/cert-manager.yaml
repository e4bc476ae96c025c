{{- if and (eq .Values.part "control") .Values.certManager.enabled }}
{{- if not .Values.certManager.issuerRef -}}
# A long-lived CA of its own, so that renewing the serving certificate does not change caBundle.
apiVersion: cert-manager.io/v1
kind: Issuer
metadata:
  name: mcm-keeper-self-signed
  namespace: {{ .Release.Namespace | quote }}
spec:
  selfSigned: {}
---
apiVersion: cert-manager.io/v1
kind: Certificate
metadata:
  name: mcm-keeper-ca
  namespace: {{ .Release.Namespace | quote }}
spec:
  isCA: true
  commonName: mcm-keeper CA
  duration: 87600h
  secretName: mcm-keeper-ca
  privateKey:
    algorithm: ECDSA
  issuerRef:
    name: mcm-keeper-self-signed
---
apiVersion: cert-manager.io/v1
kind: Issuer
metadata:
  {{- include "keeper.metadata" . | nindent 2 }}
spec:
  ca:
    secretName: mcm-keeper-ca
---
{{ end -}}
apiVersion: cert-manager.io/v1
kind: Certificate
metadata:
  {{- include "keeper.metadata" . | nindent 2 }}
spec:
  secretName: mcm-keeper-tls
  dnsNames:
    - mcm-keeper.{{ .Release.Namespace }}.svc
  {{- with .Values.target.webhookURL }}
  {{- $host := (urlParse .).hostname }}
  {{- if regexMatch `^[0-9.]+$|:` $host }}
  ipAddresses:
  {{- end }}
    - {{ quote $host }}
  {{- end }}
  privateKey:
    algorithm: ECDSA
  issuerRef: {{ .Values.certManager.issuerRef | default (dict "name" "mcm-keeper") | toJson }}
{{- end }}
