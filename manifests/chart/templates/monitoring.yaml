{{- $stack := include "keeper.stack" . }}
{{- if and (eq .Values.part "control") (ne $stack "none") }}
{{- $where := list . .Release.Namespace (ternary "shoot" "" (eq $stack "gardener")) -}}
{{ include "keeper.serviceMonitor" $where }}
---
{{ include "keeper.prometheusRule" $where }}
---
{{ include "keeper.dashboard" $where }}
{{- end }}
