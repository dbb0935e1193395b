groups:
  # For a verboo that Prometheus scrapes: --metrics-addr.
  - name: verboo
    rules:
      - alert: VerbooTasksFailing
        expr: sum by (instance) (increase(verboo_tasks_total{job="verboo", agent!="worker", outcome=~"failed|timeout"}[30m])) >= 3
        labels:
          severity: warning
        annotations:
          summary: Three or more tasks failed on {{ $labels.instance }} in 30 minutes.

      - alert: VerbooChainFailed
        expr: sum by (instance) (increase(verboo_chains_total{job="verboo", status!="recovered"}[30m])) > 0
        labels:
          severity: warning
        annotations:
          summary: A task failed on {{ $labels.instance }}, and no fallback mended it.

      - alert: VerbooModelErrors
        expr: |
          sum by (instance, model) (rate(verboo_model_requests_total{job="verboo", outcome!~"success|cancelled"}[10m]))
            / sum by (instance, model) (rate(verboo_model_requests_total{job="verboo"}[10m])) > 0.5
        for: 5m
        labels:
          severity: warning
        annotations:
          summary: Most requests to {{ $labels.model }} fail on {{ $labels.instance }}.

      - alert: VerbooSpendingFast
        expr: sum by (instance) (increase(verboo_cost_usd_total{job="verboo"}[1h])) > 20
        labels:
          severity: warning
        annotations:
          summary: verboo on {{ $labels.instance }} spent more than $20 in an hour.

      - alert: VerbooPluginDown
        expr: verboo_plugin_up{job="verboo"} == 0
        for: 2m
        labels:
          severity: critical
        annotations:
          summary: The plugin {{ $labels.plugin }} is down on {{ $labels.instance }}.

      - alert: VerbooPluginRestarting
        expr: increase(verboo_plugin_restarts_total{job="verboo"}[15m]) >= 3
        labels:
          severity: warning
        annotations:
          summary: The plugin {{ $labels.plugin }} keeps restarting on {{ $labels.instance }}.

      - alert: VerbooDroppingMessages
        expr: increase(verboo_dropped_messages_total{job="verboo"}[10m]) > 0
        labels:
          severity: warning
        annotations:
          summary: "{{ $labels.receiver }} is too slow and loses messages on {{ $labels.instance }}."

      - alert: VerbooWebhookFailing
        expr: increase(verboo_team_deliveries_total{job="verboo", outcome="failed"}[10m]) > 0
        for: 15m
        labels:
          severity: warning
        annotations:
          summary: Team messages do not reach a {{ $labels.format }} webhook from {{ $labels.instance }}.

  # For a nightly run that node_exporter reports: --metrics-file. The file holds
  # the totals of the latest run, so these rules read values and not rates.
  - name: verboo-nightly
    rules:
      - alert: VerbooNightlyRunFailed
        expr: sum by (instance) (verboo_tasks_total{job!="verboo", agent!="worker", outcome="success"}) == 0
        labels:
          severity: critical
        annotations:
          summary: In the latest run on {{ $labels.instance }}, neither the task nor a fallback succeeded.

      - alert: VerbooNightlyRunMissing
        expr: time() - verboo_start_time_seconds{job!="verboo"} > 26 * 3600
        labels:
          severity: warning
        annotations:
          summary: No run has started on {{ $labels.instance }} for 26 hours.
