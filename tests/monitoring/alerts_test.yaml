# Each alert is silent at first and fires at the end. The last case, a Machine that is only releasing, must never fire.
rule_files: [../../manifests/monitoring/alerts.yaml]
tests:
  - interval: 1m
    input_series:
      - &replica
        series: mcm_keeper_build_info{namespace="a",pod="x"}
        values: 1x60
      - series: mcm_keeper_build_info{namespace="b",pod="x"}
        values: 1x9 stale
    promql_expr_test:
      - expr: count(ALERTS{alertstate="firing"})
        eval_time: 12m
        exp_samples: []
      - expr: count(ALERTS{alertname="McmKeeperDown",alertstate="firing",namespace="b"})
        eval_time: 39m
        exp_samples: [{labels: "{}", value: 1}]
  - interval: 1m
    input_series: []
    promql_expr_test:
      - expr: count(ALERTS{alertname="McmKeeperDown",alertstate="firing"})
        eval_time: 12m
        exp_samples: [{labels: "{}", value: 1}]
  - interval: 1m
    input_series:
      - *replica
      - series: mcm_keeper_webhook_reachable{namespace="a",shoot_namespace="s",webhook="cordons.nodes.mcm-keeper"}
        values: 1x9 0x30
    promql_expr_test:
      - expr: count(ALERTS{alertstate="firing"})
        eval_time: 12m
        exp_samples: []
      - expr: count(ALERTS{alertname="McmKeeperWebhookUnreachable",alertstate="firing",shoot_namespace="s"})
        eval_time: 39m
        exp_samples: [{labels: "{}", value: 1}]
  - interval: 1m # a pool's reason may change while it stays stuck
    input_series:
      - *replica
      - series: mcm_keeper_stuck_pools{namespace="a",shoot_namespace="s",reason="MachinesStuck"}
        values: 0x9 1x5 0x25
      - series: mcm_keeper_stuck_pools{namespace="a",shoot_namespace="s",reason="ReplacementLoop"}
        values: 0x15 1x25
    promql_expr_test:
      - expr: count(ALERTS{alertstate="firing"})
        eval_time: 12m
        exp_samples: []
      - expr: count(ALERTS{alertname="McmKeeperPoolStuck",alertstate="firing",shoot_namespace="s"})
        eval_time: 21m
        exp_samples: [{labels: "{}", value: 1}]
  - interval: 1m
    input_series:
      - *replica
      - series: mcm_keeper_stuck_machines{namespace="a",shoot_namespace="s",reason="DrainBlocked"}
        values: 0x9 1x30
    promql_expr_test:
      - expr: count(ALERTS{alertstate="firing"})
        eval_time: 12m
        exp_samples: []
      - expr: count(ALERTS{alertname="McmKeeperMachineStuck",alertstate="firing",reason="DrainBlocked"})
        eval_time: 39m
        exp_samples: [{labels: "{}", value: 1}]
  - interval: 1m
    input_series:
      - *replica
      - series: mcm_keeper_leader{namespace="a",pod="x"}
        values: 1x9 0x30
    promql_expr_test:
      - expr: count(ALERTS{alertstate="firing"})
        eval_time: 12m
        exp_samples: []
      - expr: count(ALERTS{alertname="McmKeeperNoLeader",alertstate="firing",namespace="a"})
        eval_time: 39m
        exp_samples: [{labels: "{}", value: 1}]
  - interval: 1m
    input_series:
      - *replica
      - series: mcm_keeper_shoot_watch_up{namespace="a",shoot_namespace="s"}
        values: 1x9 0x30
    promql_expr_test:
      - expr: count(ALERTS{alertstate="firing"})
        eval_time: 22m
        exp_samples: []
      - expr: count(ALERTS{alertname="McmKeeperShootUnreachable",alertstate="firing",shoot_namespace="s"})
        eval_time: 39m
        exp_samples: [{labels: "{}", value: 1}]
  - interval: 1m
    input_series:
      - *replica
      - series: mcm_keeper_watch_up{namespace="a",watch="nodes"}
        values: 1x9 0x30
    promql_expr_test:
      - expr: count(ALERTS{alertstate="firing"})
        eval_time: 12m
        exp_samples: []
      - expr: count(ALERTS{alertname="McmKeeperWatchDown",alertstate="firing",namespace="a",watch="nodes"})
        eval_time: 39m
        exp_samples: [{labels: "{}", value: 1}]
  - interval: 1m
    input_series:
      - *replica
      - series: mcm_keeper_reconciles_total{namespace="a",result="failed"}
        values: 0x9 1+1x30
    promql_expr_test:
      - expr: count(ALERTS{alertstate="firing"})
        eval_time: 12m
        exp_samples: []
      - expr: count(ALERTS{alertname="McmKeeperReconcilesFailing",alertstate="firing",namespace="a"})
        eval_time: 39m
        exp_samples: [{labels: "{}", value: 1}]
  - interval: 1m
    input_series:
      - *replica
      - series: mcm_keeper_orphan_oldest_age_seconds{namespace="a",shoot_namespace="s",reason="MCMDown"}
        values: 0+60x40
    promql_expr_test:
      - expr: count(ALERTS{alertstate="firing"})
        eval_time: 12m
        exp_samples: []
      - expr: count(ALERTS{alertname="McmKeeperOrphanStuck",alertstate="firing",namespace="a",shoot_namespace="s",reason="MCMDown"})
        eval_time: 39m
        exp_samples: [{labels: "{}", value: 1}]
  - interval: 1m
    input_series:
      - *replica
      - series: mcm_keeper_release_records{namespace="a",shoot_namespace="s"}
        values: 0x9 1x30
    promql_expr_test:
      - expr: count(ALERTS{alertstate="firing"})
        eval_time: 12m
        exp_samples: []
      - expr: count(ALERTS{alertname="McmKeeperReleasedMachine",alertstate="firing",namespace="a",shoot_namespace="s"})
        eval_time: 39m
        exp_samples: [{labels: "{}", value: 1}]
  - interval: 1m
    input_series:
      - *replica
      - series: mcm_keeper_certificate_expiry_timestamp_seconds{namespace="a"}
        values: 605400x40
    promql_expr_test:
      - expr: count(ALERTS{alertstate="firing"})
        eval_time: 12m
        exp_samples: []
      - expr: count(ALERTS{alertname="McmKeeperCertificateExpiring",alertstate="firing",namespace="a"})
        eval_time: 39m
        exp_samples: [{labels: "{}", value: 1}]
  - interval: 1m
    input_series:
      - *replica
      - series: mcm_keeper_admission_requests_total{namespace="a",verdict="error"}
        values: 0x9 1+1x30
    promql_expr_test:
      - expr: count(ALERTS{alertstate="firing"})
        eval_time: 12m
        exp_samples: []
      - expr: count(ALERTS{alertname="McmKeeperReviewsFailing",alertstate="firing",namespace="a"})
        eval_time: 39m
        exp_samples: [{labels: "{}", value: 1}]
  - interval: 1m
    input_series:
      - *replica
      - series: mcm_keeper_orphans{namespace="a",shoot_namespace="s",reason="GracePeriod"}
        values: 0x9 1x30
    promql_expr_test:
      - expr: count(ALERTS{alertstate="firing"})
        eval_time: 9m
        exp_samples: []
      - expr: count(ALERTS{alertname="McmKeeperReleaseComing",alertstate="firing",namespace="a",shoot_namespace="s"})
        eval_time: 10m
        exp_samples: [{labels: "{}", value: 1}]
  - interval: 1m
    input_series:
      - *replica
      - series: mcm_keeper_invalid_preserve_values{namespace="a",shoot_namespace="s"}
        values: 0x9 1x30
    promql_expr_test:
      - expr: count(ALERTS{alertstate="firing"})
        eval_time: 9m
        exp_samples: []
      - expr: count(ALERTS{alertname="McmKeeperInvalidPreserveValue",alertstate="firing",shoot_namespace="s"})
        eval_time: 11m
        exp_samples: [{labels: "{}", value: 1}]
  - interval: 1m
    input_series:
      - *replica
      - series: mcm_keeper_leader{namespace="a",pod="standby"}
        values: 0x60
      - series: mcm_keeper_leader{namespace="a",pod="leader"}
        values: 1x60
      - series: mcm_keeper_orphan_oldest_age_seconds{namespace="a",shoot_namespace="s",reason="Draining"}
        values: 0+60x60
      - series: mcm_keeper_release_records{namespace="a",shoot_namespace="s"}
        values: 0x60
      - series: mcm_keeper_stuck_machines{namespace="a",shoot_namespace="s",reason="DrainBlocked"}
        values: 0x60
      - series: mcm_keeper_reconciles_total{namespace="a",result="failed"}
        values: 0x30 1x30
    promql_expr_test:
      - expr: count(max_over_time(ALERTS{alertstate="firing"}[1h]))
        eval_time: 60m
        exp_samples: []
