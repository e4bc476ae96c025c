{{- if eq .Values.part "control" }}
{{- $target := include "keeper.target" . }}
{{- $targetDir := ternary "/var/run/secrets/gardener.cloud/shoot/generic-kubeconfig" "/var/run/secrets/mcm-keeper/target" .Values.gardener.enabled -}}
apiVersion: apps/v1
kind: Deployment
metadata:
  {{- include "keeper.metadata" . | nindent 2 }}
spec:
  replicas: {{ .Values.replicas }}
  strategy:
    rollingUpdate:
      maxUnavailable: 0
  selector:
    matchLabels:
      {{- include "keeper.selector" . | nindent 6 }}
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
      serviceAccountName: mcm-keeper
      automountServiceAccountToken: true
      terminationGracePeriodSeconds: 45
      securityContext:
        runAsNonRoot: true
        runAsUser: 65532
        runAsGroup: 65532
        seccompProfile:
          type: RuntimeDefault
      topologySpreadConstraints:
        - topologyKey: kubernetes.io/hostname
          maxSkew: 1
          whenUnsatisfiable: ScheduleAnyway
          labelSelector:
            matchLabels:
              {{- include "keeper.selector" . | nindent 14 }}
      {{- range $key := list "imagePullSecrets" "priorityClassName" "nodeSelector" "tolerations" }}
      {{- with index $.Values $key }}
      {{ $key }}: {{ toJson . }}
      {{- end }}
      {{- end }}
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
            - --webhook-port={{ .Values.webhook.port }}
            - --metrics-port={{ .Values.metrics.port }}
            - --shutdown-delay={{ .Values.shutdownDelay }}
            - --log-format={{ .Values.logFormat }}
            - --log-level={{ .Values.logLevel }}
            {{- range .Values.extraArgs }}
            - {{ quote . }}
            {{- end }}
          ports:
            - name: webhook
              containerPort: {{ .Values.webhook.port }}
            - name: metrics
              containerPort: {{ .Values.metrics.port }}
          livenessProbe:
            httpGet:
              path: /healthz
              port: metrics
          readinessProbe:
            httpGet:
              path: /readyz
              port: metrics
            periodSeconds: 5
          resources:
            {{- toYaml .Values.resources | nindent 12 }}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities:
              drop: [ALL]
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
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  {{- include "keeper.metadata" . | nindent 2 }}
spec:
  maxUnavailable: 1
  unhealthyPodEvictionPolicy: AlwaysAllow
  selector:
    matchLabels:
      {{- include "keeper.selector" . | nindent 6 }}
{{- end }}
