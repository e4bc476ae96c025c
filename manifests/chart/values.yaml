# Install the chart into each namespace that holds Machines. docs/install.md has worked examples.

image:
  # No image is published. Push what `make release` builds, and name your copy here.
  repository: mcm-keeper
  tag: "" # the chart's appVersion
  pullPolicy: IfNotPresent
imagePullSecrets: []

mode: enforce # observe: only say what would happen, and hold no right to write
controllers: [machine] # any of machine, topology
allNamespaces: false # serve every namespace; there is then no target cluster
recordNamespace: "" # for records that must outlive this namespace; it has to exist. With gardener.enabled: garden
mcmLease: machine-controller # or none
mcmManagerLease: machine-controller-manager # or none
logFormat: json
logLevel: info
shutdownDelay: 5s # long enough for the Service to drop a pod that is stopping
extraArgs: [] # such as --orphan-grace=30m

webhook:
  timeoutSeconds: 3
  port: 9443
  servicePort: 443
metrics:
  port: 8080

# The scrape, the alert rules and the dashboard.
monitoring:
  stack: none # operator: Prometheus Operator and Grafana. gardener: the shoot's Prometheus and Plutono
  labels: {} # for what Prometheus selects, such as release: kube-prometheus-stack
  alertLabels: {} # added to each alert, for your Alertmanager's routes
  repositoryURL: "" # where your copy of docs/ is, for the alerts' links to the runbook
  dashboard: true # one is enough for all releases that share a Grafana
  dashboardLabels: {}

# Without this, mcm-keeper issues and rotates its own certificates.
certManager:
  enabled: false
  issuerRef: {} # by default the chart adds a CA of its own

# Where the Nodes are.
target:
  cluster: same # same, separate or none
  kubeconfigSecret: "" # separate: a Secret with the key "kubeconfig"
  # The rest is read when part is "target".
  controlNamespace: "" # the namespace of the Machines; by default the release's
  webhookURL: "" # how the target's API server reaches the Service, such as https://keeper.example.com
  caBundle: "" # PEM; needed only with certManager
  subjects: # who the kubeconfig is
    - kind: ServiceAccount
      name: mcm-keeper
      namespace: kube-system

# control: all that belongs beside the Machines. target: the RBAC and Node webhooks of a separate target.
part: control

# For a shoot namespace of a seed. The shoot is then the separate target.
gardener:
  enabled: false
  genericKubeconfigSecret: "" # the namespace's Secret generic-token-kubeconfig-<hash>

# A ClusterRole for the commands that only read. It is bound to nobody; see docs/permissions.md.
readerRole:
  create: false
  secrets: true # they ask only whether a Secret exists, but the right shows its data too

replicas: 2
resources:
  requests:
    cpu: 10m
    memory: 32Mi
  limits:
    memory: 256Mi
priorityClassName: ""
podLabels: {}
podAnnotations: {}
nodeSelector: {}
tolerations: []
