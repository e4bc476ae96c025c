# The same as extension.yaml, for a garden without gardener-operator. Apply it to the garden cluster.
apiVersion: core.gardener.cloud/v1
kind: ControllerDeployment
metadata:
  name: mcm-keeper
helm:
  ociRepository:
    ref: REGISTRY/mcm-keeper-extension:0.2.0
  values:
    image:
      repository: REGISTRY/mcm-keeper
    mode: observe
    monitoring:
      stack: gardener
---
apiVersion: core.gardener.cloud/v1beta1
kind: ControllerRegistration
metadata:
  name: mcm-keeper
  annotations:
    security.gardener.cloud/pod-security-enforce: restricted
spec:
  deployment:
    policy: Always
    deploymentRefs:
      - name: mcm-keeper
