apiVersion: v2
name: mcm-keeper-extension
description: mcm-keeper for all shoots of a Gardener seed
type: application
version: 0.2.0
appVersion: "0.2.0"
dependencies:
  - name: library
    version: 1.0.0
