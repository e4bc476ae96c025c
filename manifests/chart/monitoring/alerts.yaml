# Prometheus rules. They expect the scrape to add the label `namespace`.
# Without the charts, put the address of your copy of the docs in front of each runbook_url.
groups:
  - name: mcm-keeper
    rules:
      - alert: McmKeeperDown
        expr: >-
          (max by (namespace) (max_over_time(mcm_keeper_build_info[6h])) unless max by (namespace) (mcm_keeper_build_info))
          or
          absent_over_time(mcm_keeper_build_info[6h])
        for: 10m
        labels:
          severity: critical
        annotations:
          summary: No mcm-keeper replica can be scraped{{ with $labels.namespace }} in {{ . }}{{ end }}.
          runbook_url: docs/runbook.md#mcmkeeperdown
      - alert: McmKeeperWebhookUnreachable
        expr: >-
          min by (namespace, shoot_namespace, webhook) (mcm_keeper_webhook_reachable) == 0
        for: 10m
        labels:
          severity: critical
        annotations:
          summary: The webhook {{ $labels.webhook }} for {{ $labels.shoot_namespace }} is not being called.
          runbook_url: docs/runbook.md#mcmkeeperwebhookunreachable
      - alert: McmKeeperPoolStuck
        expr: >-
          max by (namespace, shoot_namespace) (mcm_keeper_stuck_pools) > 0
        for: 10m
        labels:
          severity: warning
        annotations:
          summary: A pool of Machines in {{ $labels.shoot_namespace }} is stuck.
          runbook_url: docs/runbook.md#mcmkeeperpoolstuck
      - alert: McmKeeperMachineStuck
        expr: >-
          max by (namespace, shoot_namespace, reason) (mcm_keeper_stuck_machines) > 0
        for: 15m
        labels:
          severity: warning
        annotations:
          summary: A Machine in {{ $labels.shoot_namespace }} is stuck at {{ $labels.reason }}.
          runbook_url: docs/runbook.md#mcmkeepermachinestuck
      - alert: McmKeeperNoLeader
        expr: >-
          max by (namespace) (mcm_keeper_leader) == 0
        for: 5m
        labels:
          severity: warning
        annotations:
          summary: No mcm-keeper replica reconciles in {{ $labels.namespace }}.
          runbook_url: docs/runbook.md#mcmkeepernoleader
      - alert: McmKeeperWatchDown
        expr: >-
          min by (namespace, watch) (mcm_keeper_watch_up) == 0
        for: 10m
        labels:
          severity: warning
        annotations:
          summary: mcm-keeper cannot watch {{ $labels.watch }} in {{ $labels.namespace }}.
          runbook_url: docs/runbook.md#mcmkeeperwatchdown
      - alert: McmKeeperShootUnreachable
        expr: >-
          min by (namespace, shoot_namespace) (mcm_keeper_shoot_watch_up) == 0
        for: 20m
        labels:
          severity: warning
        annotations:
          summary: mcm-keeper cannot watch the Nodes of {{ $labels.shoot_namespace }}.
          runbook_url: docs/runbook.md#mcmkeepershootunreachable
      - alert: McmKeeperReconcilesFailing
        expr: >-
          sum by (namespace) (increase(mcm_keeper_reconciles_total{result="failed"}[10m])) > 0
        for: 15m
        labels:
          severity: warning
        annotations:
          summary: mcm-keeper's reconciles keep failing in {{ $labels.namespace }}.
          runbook_url: docs/runbook.md#mcmkeeperreconcilesfailing
      - alert: McmKeeperOrphanStuck
        expr: >-
          max by (namespace, shoot_namespace, reason) (mcm_keeper_orphan_oldest_age_seconds{reason!~"Paused|Observing|Draining|StandInInUse"}) > 1800
          or
          max by (namespace, shoot_namespace, reason) (mcm_keeper_orphan_oldest_age_seconds{reason=~"Draining|StandInInUse"}) > 10800
        for: 5m
        labels:
          severity: warning
        annotations:
          summary: A deleted Machine in {{ $labels.shoot_namespace }} is stuck at {{ $labels.reason }}, and its VM runs on.
          runbook_url: docs/runbook.md#mcmkeeperorphanstuck
      - alert: McmKeeperReleaseComing
        expr: >-
          max by (namespace, shoot_namespace) (mcm_keeper_orphans{reason="GracePeriod"}) > 0
        labels:
          severity: critical
        annotations:
          summary: A Machine in {{ $labels.shoot_namespace }} whose VM MCM cannot delete is about to be released.
          runbook_url: docs/runbook.md#mcmkeeperreleasecoming
      - alert: McmKeeperInvalidPreserveValue
        expr: >-
          max by (namespace, shoot_namespace) (mcm_keeper_invalid_preserve_values) > 0
        for: 1m
        labels:
          severity: warning
        annotations:
          summary: A Machine or Node in {{ $labels.shoot_namespace }} has a preserve value that MCM ignores.
          runbook_url: docs/runbook.md#mcmkeeperinvalidpreservevalue
      - alert: McmKeeperReleasedMachine
        expr: >-
          max by (namespace, shoot_namespace) (mcm_keeper_release_records) > 0
        for: 5m
        labels:
          severity: warning
        annotations:
          summary: A Machine in {{ $labels.shoot_namespace }} is gone, and its VM may still be running.
          runbook_url: docs/runbook.md#mcmkeeperreleasedmachine
      - alert: McmKeeperCertificateExpiring
        expr: >-
          min by (namespace) (mcm_keeper_certificate_expiry_timestamp_seconds) - time() < 7 * 86400
        for: 10m
        labels:
          severity: critical
        annotations:
          summary: mcm-keeper's serving certificate in {{ $labels.namespace }} expires within a week.
          runbook_url: docs/runbook.md#mcmkeepercertificateexpiring
      - alert: McmKeeperReviewsFailing
        expr: >-
          sum by (namespace) (increase(mcm_keeper_admission_requests_total{verdict="error"}[10m])) > 0
        for: 15m
        labels:
          severity: warning
        annotations:
          summary: mcm-keeper keeps getting requests in {{ $labels.namespace }} that it cannot review.
          runbook_url: docs/runbook.md#mcmkeeperreviewsfailing
