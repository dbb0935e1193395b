# promtool test rules alerts_test.yml
# Each alert fires for the instance "bad", and stays quiet for "good".
rule_files:
  - alerts.yml

tests:
  - interval: 1m
    input_series:
      - series: verboo_chains_total{job="verboo", instance="bad", status="gave_up"}
        values: 0 0 1 1
      - series: verboo_chains_total{job="verboo", instance="good", status="recovered"}
        values: 0 0 1 1
    alert_rule_test:
      - alertname: VerbooChainFailed
        eval_time: 3m
        exp_alerts:
          - exp_labels: {instance: bad, severity: warning}
            exp_annotations:
              summary: A task failed on bad, and no fallback mended it.

  - interval: 1m
    input_series:
      - series: verboo_tasks_total{job="verboo", instance="bad", agent="main", outcome="failed"}
        values: 0 0 1 2 3 4
      - series: verboo_tasks_total{job="verboo", instance="good", agent="main", outcome="failed"}
        values: 0 0 1 1 1 1
      - series: verboo_tasks_total{job="verboo", instance="good", agent="worker", outcome="failed"}
        values: 0+2x5
    alert_rule_test:
      - alertname: VerbooTasksFailing
        eval_time: 5m
        exp_alerts:
          - exp_labels: {instance: bad, severity: warning}
            exp_annotations:
              summary: Three or more tasks failed on bad in 30 minutes.

  - interval: 1m
    input_series:
      - series: verboo_model_requests_total{job="verboo", instance="bad", model="p/m", outcome="transient"}
        values: 0+3x10
      - series: verboo_model_requests_total{job="verboo", instance="bad", model="p/m", outcome="success"}
        values: 0+1x10
      - series: verboo_model_requests_total{job="verboo", instance="good", model="p/m", outcome="transient"}
        values: 0+1x10
      - series: verboo_model_requests_total{job="verboo", instance="good", model="p/m", outcome="success"}
        values: 0+3x10
    alert_rule_test:
      - alertname: VerbooModelErrors
        eval_time: 10m
        exp_alerts:
          - exp_labels: {instance: bad, model: p/m, severity: warning}
            exp_annotations:
              summary: Most requests to p/m fail on bad.

  - interval: 1m
    input_series:
      - series: verboo_cost_usd_total{job="verboo", instance="bad", model="p/m"}
        values: 0+1x30
      - series: verboo_cost_usd_total{job="verboo", instance="good", model="p/m"}
        values: 0+0.1x30
    alert_rule_test:
      - alertname: VerbooSpendingFast
        eval_time: 30m
        exp_alerts:
          - exp_labels: {instance: bad, severity: warning}
            exp_annotations:
              summary: verboo on bad spent more than $20 in an hour.

  - interval: 1m
    input_series:
      - series: verboo_plugin_up{job="verboo", instance="bad", plugin="hooks"}
        values: 1 0 0 0
      - series: verboo_plugin_up{job="verboo", instance="good", plugin="hooks"}
        values: 1 0 1 0
    alert_rule_test:
      - alertname: VerbooPluginDown
        eval_time: 3m
        exp_alerts:
          - exp_labels: {job: verboo, instance: bad, plugin: hooks, severity: critical}
            exp_annotations:
              summary: The plugin hooks is down on bad.

  - interval: 1m
    input_series:
      - series: verboo_plugin_restarts_total{job="verboo", instance="bad", plugin="hooks"}
        values: 0+1x4
      - series: verboo_plugin_restarts_total{job="verboo", instance="good", plugin="hooks"}
        values: 0 0 1 1 1
    alert_rule_test:
      - alertname: VerbooPluginRestarting
        eval_time: 4m
        exp_alerts:
          - exp_labels: {job: verboo, instance: bad, plugin: hooks, severity: warning}
            exp_annotations:
              summary: The plugin hooks keeps restarting on bad.

  - interval: 1m
    input_series:
      - series: verboo_dropped_messages_total{job="verboo", instance="bad", receiver="audit"}
        values: 0 0 7
      - series: verboo_dropped_messages_total{job="verboo", instance="good", receiver="audit"}
        values: 7 7 7
    alert_rule_test:
      - alertname: VerbooDroppingMessages
        eval_time: 2m
        exp_alerts:
          - exp_labels: {job: verboo, instance: bad, receiver: audit, severity: warning}
            exp_annotations:
              summary: audit is too slow and loses messages on bad.

  - interval: 1m
    input_series:
      - series: verboo_team_deliveries_total{job="verboo", instance="bad", format="slack", outcome="failed"}
        values: 0+1x20
      - series: verboo_team_deliveries_total{job="verboo", instance="good", format="slack", outcome="failed"}
        values: 1 2+0x19
    alert_rule_test:
      - alertname: VerbooWebhookFailing
        eval_time: 20m
        exp_alerts:
          - exp_labels: {job: verboo, instance: bad, format: slack, outcome: failed, severity: warning}
            exp_annotations:
              summary: Team messages do not reach a slack webhook from bad.

  - interval: 1m
    input_series:
      - series: verboo_tasks_total{job="node", instance="bad", agent="main", outcome="success"}
        values: "0"
      - series: verboo_tasks_total{job="node", instance="bad", agent="worker", outcome="success"}
        values: "2"
      - series: verboo_tasks_total{job="node", instance="good", agent="main", outcome="success"}
        values: "0"
      - series: verboo_tasks_total{job="node", instance="good", agent="stand_in", outcome="success"}
        values: "1"
    alert_rule_test:
      - alertname: VerbooNightlyRunFailed
        eval_time: 1m
        exp_alerts:
          - exp_labels: {instance: bad, severity: critical}
            exp_annotations:
              summary: In the latest run on bad, neither the task nor a fallback succeeded.

  - interval: 1h
    input_series:
      - series: verboo_start_time_seconds{job="node", instance="bad"}
        values: 0+0x27
      - series: verboo_start_time_seconds{job="node", instance="good"}
        values: 0+0x23 86400+0x3
    alert_rule_test:
      - alertname: VerbooNightlyRunMissing
        eval_time: 27h
        exp_alerts:
          - exp_labels: {job: node, instance: bad, severity: warning}
            exp_annotations:
              summary: No run has started on bad for 26 hours.
