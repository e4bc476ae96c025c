apiVersion: v2
name: mcm-keeper
description: An admission webhook and reconcile loop beside Gardener's machine-controller-manager
type: application
version: 0.2.0
appVersion: "0.2.0"
kubeVersion: ">=1.28.0-0" # matchConditions and SelfSubjectReview
dependencies:
  - name: library
    version: 1.0.0
