---
# Source: mcm-keeper/templates/deployment.yaml
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: mcm-keeper
  namespace: "default"
  labels:
    app.kubernetes.io/name: mcm-keeper
    app.kubernetes.io/version: "0.2.0"
spec:
  maxUnavailable: 1
  unhealthyPodEvictionPolicy: AlwaysAllow
  selector:
    matchLabels:
      app.kubernetes.io/name: mcm-keeper

---
# Source: mcm-keeper/templates/rbac.yaml
apiVersion: v1
kind: ServiceAccount
metadata:
  name: mcm-keeper
  namespace: "default"
  labels:
    app.kubernetes.io/name: mcm-keeper
    app.kubernetes.io/version: "0.2.0"
---
# Source: mcm-keeper/templates/rbac-nodes.yaml
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: mcm-keeper-nodes.default
  labels:
    app.kubernetes.io/name: mcm-keeper
    app.kubernetes.io/version: "0.2.0"
rules:
- apiGroups: [""]
  resources: [nodes]
  verbs: [get, list, watch, patch, delete]
- apiGroups: [""]
  resources: [pods]
  verbs: [list]
- apiGroups: [policy]
  resources: [poddisruptionbudgets]
  verbs: [list]
- apiGroups: [""]
  resources: [nodes/status]
  verbs: [patch]
- apiGroups: [""]
  resources: [pods/eviction]
  verbs: [create]
- apiGroups: [admissionregistration.k8s.io]
  resources: [mutatingwebhookconfigurations, validatingwebhookconfigurations]
  resourceNames: [mcm-keeper-nodes.default]
  verbs: [get, list, watch, patch]
---
# Source: mcm-keeper/templates/rbac.yaml
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: mcm-keeper.default
  labels:
    app.kubernetes.io/name: mcm-keeper
    app.kubernetes.io/version: "0.2.0"
rules:
- apiGroups: [admissionregistration.k8s.io]
  resources: [mutatingwebhookconfigurations, validatingwebhookconfigurations]
  resourceNames: [mcm-keeper.default]
  verbs: [get, list, watch, patch]
---
# Source: mcm-keeper/templates/rbac-nodes.yaml
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: mcm-keeper-nodes.default
  labels:
    app.kubernetes.io/name: mcm-keeper
    app.kubernetes.io/version: "0.2.0"
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: ClusterRole
  name: mcm-keeper-nodes.default
subjects:
  - kind: ServiceAccount
    name: mcm-keeper
    namespace: "default"

---
# Source: mcm-keeper/templates/rbac.yaml
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: mcm-keeper.default
  labels:
    app.kubernetes.io/name: mcm-keeper
    app.kubernetes.io/version: "0.2.0"
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: ClusterRole
  name: mcm-keeper.default
subjects:
  - kind: ServiceAccount
    name: mcm-keeper
    namespace: "default"

---
# Source: mcm-keeper/templates/rbac.yaml
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: mcm-keeper
  namespace: "default"
  labels:
    app.kubernetes.io/name: mcm-keeper
    app.kubernetes.io/version: "0.2.0"
rules:
- apiGroups: [coordination.k8s.io]
  resources: [leases]
  verbs: [create]
- apiGroups: [coordination.k8s.io]
  resources: [leases]
  resourceNames: [mcm-keeper]
  verbs: [get, patch]
- apiGroups: [""]
  resources: [secrets]
  verbs: [create]
- apiGroups: [""]
  resources: [secrets]
  resourceNames: [mcm-keeper-certs]
  verbs: [get, list, watch, patch]
- apiGroups: [""]
  resources: [configmaps]
  verbs: [get, list, watch, create, patch, delete]
- apiGroups: [machine.sapcloud.io]
  resources: [machines]
  verbs: [get, list, watch, create, patch, delete]
- apiGroups: [machine.sapcloud.io]
  resources: [machineclasses]
  verbs: [get, list, watch, create, patch, delete]
- apiGroups: [machine.sapcloud.io]
  resources: [machinesets, machinedeployments]
  verbs: [list, watch]
- apiGroups: [""]
  resources: [secrets]
  verbs: [get, list, create, patch, delete]
- apiGroups: [""]
  resources: [namespaces]
  verbs: [get]
- apiGroups: [coordination.k8s.io]
  resources: [leases]
  resourceNames: ["machine-controller", "machine-controller-manager"]
  verbs: [get]
- apiGroups: [machine.sapcloud.io]
  resources: [machines/status]
  verbs: [patch]
- apiGroups: [""]
  resources: [events]
  verbs: [get, list, create, patch]
---
# Source: mcm-keeper/templates/rbac.yaml
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: mcm-keeper
  namespace: "default"
  labels:
    app.kubernetes.io/name: mcm-keeper
    app.kubernetes.io/version: "0.2.0"
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: Role
  name: mcm-keeper
subjects:
  - kind: ServiceAccount
    name: mcm-keeper
    namespace: "default"
---
# Source: mcm-keeper/templates/service.yaml
apiVersion: v1
kind: Service
metadata:
  name: mcm-keeper
  namespace: "default"
  labels:
    app.kubernetes.io/name: mcm-keeper
    app.kubernetes.io/version: "0.2.0"
spec:
  selector:
    app.kubernetes.io/name: mcm-keeper
  ports:
    - name: webhook
      port: 443
      targetPort: 9443
    - name: metrics
      port: 8080
      targetPort: 8080

---
# Source: mcm-keeper/templates/deployment.yaml
apiVersion: apps/v1
kind: Deployment
metadata:
  name: mcm-keeper
  namespace: "default"
  labels:
    app.kubernetes.io/name: mcm-keeper
    app.kubernetes.io/version: "0.2.0"
spec:
  replicas: 2
  strategy:
    rollingUpdate:
      maxUnavailable: 0
  selector:
    matchLabels:
      app.kubernetes.io/name: mcm-keeper
  template:
    metadata:
      labels:
        app.kubernetes.io/name: mcm-keeper
        app.kubernetes.io/version: "0.2.0"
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
              app.kubernetes.io/name: mcm-keeper
      containers:
        - name: mcm-keeper
          image: mcm-keeper:0.2.0
          imagePullPolicy: IfNotPresent
          args:
            - serve
            - --mode=enforce
            - --controllers=machine
            - --namespace=default
            - --cert-secret=mcm-keeper-certs
            - --mcm-lease=machine-controller
            - --mcm-manager-lease=machine-controller-manager
            - --webhook-port=9443
            - --metrics-port=8080
            - --shutdown-delay=5s
            - --log-format=json
            - --log-level=info
          ports:
            - name: webhook
              containerPort: 9443
            - name: metrics
              containerPort: 8080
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
            limits:
              memory: 256Mi
            requests:
              cpu: 10m
              memory: 32Mi
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities:
              drop: [ALL]
---
# Source: mcm-keeper/templates/webhooks-nodes.yaml
apiVersion: admissionregistration.k8s.io/v1
kind: MutatingWebhookConfiguration
metadata:
  name: mcm-keeper-nodes.default
  labels:
    app.kubernetes.io/name: mcm-keeper
    app.kubernetes.io/version: "0.2.0"
webhooks:
  - name: cordons.nodes.mcm-keeper
    admissionReviewVersions: [v1]
    failurePolicy: Ignore
    sideEffects: None
    timeoutSeconds: 3
    clientConfig:
      service:
        name: mcm-keeper
        namespace: "default"
        port: 443
        path: /mutate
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
          (has(oldObject.metadata.annotations) && 'mcm-keeper/cordoned-by' in oldObject.metadata.annotations ? oldObject.metadata.annotations['mcm-keeper/cordoned-by'] : '') : '') !=
          (has(object.metadata.annotations) && 'mcm-keeper/cordoned-by' in object.metadata.annotations ? object.metadata.annotations['mcm-keeper/cordoned-by'] : '')
---
# Source: mcm-keeper/templates/webhooks.yaml
apiVersion: admissionregistration.k8s.io/v1
kind: MutatingWebhookConfiguration
metadata:
  name: mcm-keeper.default
  labels:
    app.kubernetes.io/name: mcm-keeper
    app.kubernetes.io/version: "0.2.0"
webhooks:
  - name: stamps.machines.mcm-keeper
    admissionReviewVersions: [v1]
    failurePolicy: Ignore
    sideEffects: None
    timeoutSeconds: 3
    clientConfig:
      service:
        name: mcm-keeper
        namespace: "default"
        port: 443
        path: /mutate
    namespaceSelector:
      matchLabels:
        kubernetes.io/metadata.name: "default"
    reinvocationPolicy: IfNeeded
    rules:
      - apiGroups: [machine.sapcloud.io]
        apiVersions: [v1alpha1]
        resources: [machines, machineclasses]
        operations: [CREATE, UPDATE]
---
# Source: mcm-keeper/templates/webhooks-nodes.yaml
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingWebhookConfiguration
metadata:
  name: mcm-keeper-nodes.default
  labels:
    app.kubernetes.io/name: mcm-keeper
    app.kubernetes.io/version: "0.2.0"
webhooks:
  - name: checks.nodes.mcm-keeper
    admissionReviewVersions: [v1]
    failurePolicy: Ignore
    sideEffects: None
    timeoutSeconds: 3
    clientConfig:
      service:
        name: mcm-keeper
        namespace: "default"
        port: 443
        path: /validate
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
  - name: preserve.nodes.mcm-keeper
    admissionReviewVersions: [v1]
    failurePolicy: Fail
    sideEffects: None
    timeoutSeconds: 3
    clientConfig:
      service:
        name: mcm-keeper
        namespace: "default"
        port: 443
        path: /validate
    rules:
      - apiGroups: [""]
        apiVersions: [v1]
        resources: [nodes]
        operations: [UPDATE]
    matchConditions:
      - name: unknown-preserve-value-from-a-person
        expression: >-
          !request.userInfo.username.startsWith('system:serviceaccount:') && !(has(request.dryRun) && request.dryRun) &&
          has(object.metadata.annotations) && 'node.machine.sapcloud.io/preserve' in object.metadata.annotations &&
          !(has(oldObject.metadata.annotations) && 'node.machine.sapcloud.io/preserve' in oldObject.metadata.annotations &&
          oldObject.metadata.annotations['node.machine.sapcloud.io/preserve'] == object.metadata.annotations['node.machine.sapcloud.io/preserve']) &&
          !(object.metadata.annotations['node.machine.sapcloud.io/preserve'] in ["now","when-failed","false","auto-preserved"])

---
# Source: mcm-keeper/templates/webhooks.yaml
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingWebhookConfiguration
metadata:
  name: mcm-keeper.default
  labels:
    app.kubernetes.io/name: mcm-keeper
    app.kubernetes.io/version: "0.2.0"
webhooks:
  - name: checks.machines.mcm-keeper
    admissionReviewVersions: [v1]
    failurePolicy: Ignore
    sideEffects: None
    timeoutSeconds: 3
    clientConfig:
      service:
        name: mcm-keeper
        namespace: "default"
        port: 443
        path: /validate
    namespaceSelector:
      matchLabels:
        kubernetes.io/metadata.name: "default"
    rules:
      - apiGroups: [machine.sapcloud.io]
        apiVersions: [v1alpha1]
        resources: [machines]
        operations: [CREATE, UPDATE]
      - apiGroups: [machine.sapcloud.io]
        apiVersions: [v1alpha1]
        resources: [machineclasses]
        operations: [CREATE, UPDATE, DELETE]
  - name: preserve.machines.mcm-keeper
    admissionReviewVersions: [v1]
    failurePolicy: Fail
    sideEffects: None
    timeoutSeconds: 3
    clientConfig:
      service:
        name: mcm-keeper
        namespace: "default"
        port: 443
        path: /validate
    namespaceSelector:
      matchLabels:
        kubernetes.io/metadata.name: "default"
    rules:
      - apiGroups: [machine.sapcloud.io]
        apiVersions: [v1alpha1]
        resources: [machines]
        operations: [UPDATE]
    matchConditions:
      - name: unknown-preserve-value-from-a-person
        expression: >-
          !request.userInfo.username.startsWith('system:serviceaccount:') && !(has(request.dryRun) && request.dryRun) &&
          has(object.metadata.annotations) && 'node.machine.sapcloud.io/preserve' in object.metadata.annotations &&
          !(has(oldObject.metadata.annotations) && 'node.machine.sapcloud.io/preserve' in oldObject.metadata.annotations &&
          oldObject.metadata.annotations['node.machine.sapcloud.io/preserve'] == object.metadata.annotations['node.machine.sapcloud.io/preserve']) &&
          !(object.metadata.annotations['node.machine.sapcloud.io/preserve'] in ["now","when-failed","false","auto-preserved"])
