# For a garden that gardener-operator runs. Apply it to the runtime cluster, with your registry in place of REGISTRY.
# It has no `resources`, so no shoot ever waits for it.
apiVersion: operator.gardener.cloud/v1alpha1
kind: Extension
metadata:
  name: mcm-keeper
  annotations:
    security.gardener.cloud/pod-security-enforce: restricted
spec:
  deployment:
    extension:
      policy: Always
      helm:
        ociRepository:
          ref: REGISTRY/mcm-keeper-extension:0.2.0
      values:
        image:
          repository: REGISTRY/mcm-keeper
        mode: observe
        monitoring:
          stack: gardener
