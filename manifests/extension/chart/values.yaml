# gardenlet adds values of its own, so an unknown one is no error here: a chart that does not render stops the seed.

image:
  # No image is published. Push what `make release` builds, and name your copy here.
  repository: mcm-keeper
  tag: "" # the chart's appVersion
  pullPolicy: IfNotPresent
imagePullSecrets: []

mode: observe # or enforce; the namespace label mcm-keeper/mode overrides it for one shoot
recordNamespace: garden # release records have to outlive their shoot, and this extension
logFormat: json
logLevel: info
shutdownDelay: 5s # long enough for the Service to drop a pod that is stopping
extraArgs: [] # such as --orphan-grace=30m

shootServer: https://kube-apiserver.{namespace}.svc
webhookURL: "" # how shoots reach us; by default the Service

webhook:
  port: 9443
metrics:
  port: 8080

# The alert rules and the dashboard. The seed's Prometheus scrapes the pods in any case.
monitoring:
  stack: none # gardener: the seed's aggregate Prometheus and Plutono. operator: your own Prometheus and Grafana
  labels: {} # for what Prometheus selects, such as release: kube-prometheus-stack
  alertLabels: {} # added to each alert, for your Alertmanager's routes
  repositoryURL: "" # where your copy of docs/ is, for the alerts' links to the runbook
  dashboard: true
  dashboardLabels: {}

# A ClusterRole for the commands that only read. It is bound to nobody; see docs/permissions.md.
readerRole:
  create: false
  secrets: true # they ask only whether a Secret exists, but the right shows its data too

replicas: 2
resources:
  requests:
    cpu: 20m
    memory: 64Mi
  limits:
    memory: 256Mi
priorityClassName: gardener-system-900
podLabels: {}
podAnnotations: {}
nodeSelector: {}
tolerations: []
