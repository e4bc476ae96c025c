{{- if eq .Values.part "control" }}
{{- $target := include "keeper.target" . }}
{{- $targetDir := ternary "/var/run/secrets/gardener.cloud/shoot/generic-kubeconfig" "/var/run/secrets/mcm-keeper/target" .Values.gardener.enabled -}}
apiVersion: apps/v1
kind: Deployment
metadata:
  {{- include "keeper.metadata" . | nindent 2 }}
spec:
  {{- include "keeper.rollout" . | nindent 2 }}
  template:
    metadata:
      labels:
        {{- include "keeper.labels" . | nindent 8 }}
        {{- if .Values.gardener.enabled }}
        networking.gardener.cloud/to-dns: allowed
        networking.gardener.cloud/to-runtime-apiserver: allowed
        networking.resources.gardener.cloud/to-kube-apiserver-tcp-443: allowed
        {{- end }}
        {{- with .Values.podLabels }}
        {{- toYaml . | nindent 8 }}
        {{- end }}
      {{- with .Values.podAnnotations }}
      annotations:
        {{- toYaml . | nindent 8 }}
      {{- end }}
    spec:
      {{- include "keeper.podSpec" . | nindent 6 }}
      containers:
        - name: mcm-keeper
          image: {{ .Values.image.repository }}:{{ .Values.image.tag | default .Chart.AppVersion }}
          imagePullPolicy: {{ .Values.image.pullPolicy }}
          args:
            - serve
            - --mode={{ .Values.mode }}
            - --controllers={{ join "," .Values.controllers }}
            - --namespace={{ .Release.Namespace }}
            {{- if .Values.allNamespaces }}
            - --all-namespaces
            {{- else if eq $target "none" }}
            - --target-kubeconfig=none
            {{- else if eq $target "separate" }}
            - --target-kubeconfig={{ $targetDir }}/kubeconfig
            {{- end }}
            {{- if .Values.certManager.enabled }}
            - --cert-dir=/var/run/secrets/mcm-keeper/tls
            {{- else }}
            - --cert-secret=mcm-keeper-certs
            {{- end }}
            {{- with include "keeper.recordNamespace" . }}
            - --record-namespace={{ . }}
            {{- end }}
            - --mcm-lease={{ .Values.mcmLease }}
            - --mcm-manager-lease={{ include "keeper.managerLease" . }}
            {{- include "keeper.commonArgs" . | nindent 12 }}
          {{- include "keeper.containerSettings" . | nindent 10 }}
      {{- if or .Values.certManager.enabled (eq $target "separate") }}
          volumeMounts:
            {{- if .Values.certManager.enabled }}
            - name: tls
              mountPath: /var/run/secrets/mcm-keeper/tls
              readOnly: true
            {{- end }}
            {{- if eq $target "separate" }}
            - name: target
              mountPath: {{ $targetDir }}
              readOnly: true
            {{- end }}
      volumes:
        {{- if .Values.certManager.enabled }}
        - name: tls
          secret:
            secretName: mcm-keeper-tls
        {{- end }}
        {{- if and (eq $target "separate") .Values.gardener.enabled }}
        - name: target
          projected:
            sources:
              - secret:
                  name: {{ required "gardener.genericKubeconfigSecret is required" .Values.gardener.genericKubeconfigSecret }}
                  items: [{key: kubeconfig, path: kubeconfig}]
              - secret:
                  name: shoot-access-mcm-keeper
                  items: [{key: token, path: token}]
        {{- else if eq $target "separate" }}
        - name: target
          secret:
            secretName: {{ required "target.kubeconfigSecret is required" .Values.target.kubeconfigSecret }}
        {{- end }}
      {{- end }}
---
{{ include "keeper.disruptionBudget" . }}
{{- end }}
