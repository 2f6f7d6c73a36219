# promtool test rules alerts.test.yml
rule_files: [alerts.yml]
tests:
  - name: all is well, with an old failure and a line that gets shorter
    interval: 1m
    input_series:
      - {series: 'tickwork_store_up{job="t"}', values: 1x60}
      - {series: 'tickwork_last_tick_timestamp_seconds{job="t"}', values: 0+60x60}
      - {series: 'tickwork_overdue_seconds{job="t"}', values: 2x60}
      - {series: 'tickwork_endings_total{job="t",workflow="sync",status="FAILED"}', values: 3x60}
      - {series: 'tickwork_endings_total{job="t",workflow="sync",status="COMPLETED"}', values: 0+5x60}
      - {series: 'tickwork_queue_waiting{job="t",queue="api"}', values: 600-5x60}
      - {series: 'tickwork_lateness_seconds_bucket{job="t",workflow="sync",le="300.0"}', values: 0+5x60}
      - {series: 'tickwork_lateness_seconds_bucket{job="t",workflow="sync",le="+Inf"}', values: 0+5x60}
    promql_expr_test:
      - {expr: ALERTS, eval_time: 50m, exp_samples: []}

  - name: the store goes down, and then the server
    interval: 1m
    input_series:
      - {series: 'tickwork_store_up{job="t",instance="a"}', values: 1x4 0x5}
      - {series: 'tickwork_store_up{job="t",instance="b"}', values: 0x10}
    alert_rule_test:
      - {alertname: TickworkStoreDown, eval_time: 4m}
      - alertname: TickworkStoreDown
        eval_time: 8m
        exp_alerts:
          - exp_labels: {job: t, severity: critical}
            exp_annotations: {summary: "Tickwork cannot read its store, so nothing fires."}
      - alertname: TickworkSilent
        eval_time: 17m
        exp_alerts:
          - exp_labels: {job: t, severity: critical}
            exp_annotations: &silent
              summary: No metrics have come from Tickwork for five minutes. Check the server, and the scrape's token.

  - name: production goes silent while staging is up
    interval: 1m
    input_series:
      - {series: 'tickwork_store_up{job="production",instance="a"}', values: 1x4}
      - {series: 'tickwork_store_up{job="staging",instance="b"}', values: 1x2000}
      - {series: 'tickwork_store_up{job="staging",instance="replaced"}', values: 1x4}
    alert_rule_test:
      - {alertname: TickworkSilent, eval_time: 8m}
      - alertname: TickworkSilent
        eval_time: 11m
        exp_alerts: &production
          - {exp_labels: {job: production, severity: critical}, exp_annotations: *silent}
      - {alertname: TickworkSilent, eval_time: 30h, exp_alerts: *production}

  - name: one job has never answered, and another has one server down
    interval: 1m
    input_series:
      - {series: 'up{job="tickwork-production"}', values: 0x20}
      - {series: 'up{job="tickwork-staging",instance="a"}', values: 0x20}
      - {series: 'up{job="something-else"}', values: 0x20}
      - {series: 'tickwork_store_up{job="tickwork-staging",instance="b"}', values: 1x20}
    alert_rule_test:
      - alertname: TickworkSilent
        eval_time: 10m
        exp_alerts:
          - {exp_labels: {job: tickwork-production, severity: critical}, exp_annotations: *silent}

  - name: nothing has ever been scraped
    alert_rule_test:
      - alertname: TickworkSilent
        eval_time: 10m
        exp_alerts:
          - {exp_labels: {severity: critical}, exp_annotations: *silent}

  - name: one Kubernetes job scrapes two namespaces, and only one has lost its store
    interval: 1m
    input_series:
      - {series: 'tickwork_store_up{job="pods",namespace="production"}', values: 0x10}
      - {series: 'tickwork_store_up{job="pods",namespace="staging"}', values: 1x10}
    alert_rule_test:
      - alertname: TickworkStoreDown
        eval_time: 5m
        exp_alerts:
          - exp_labels: {job: pods, namespace: production, severity: critical}
            exp_annotations: {summary: "Tickwork cannot read its store, so nothing fires."}

  - name: ticks stop, and work piles up
    interval: 1m
    input_series:
      - {series: 'tickwork_last_tick_timestamp_seconds{job="t"}', values: 0x20}
      - {series: 'tickwork_overdue_seconds{job="t"}', values: 0+60x20}
    alert_rule_test:
      - {alertname: TickworkNotTicking, eval_time: 5m}
      - alertname: TickworkNotTicking
        eval_time: 9m
        exp_alerts:
          - exp_labels: {job: t, severity: critical}
            exp_annotations: {summary: "No tick has come for five minutes, so nothing fires. Check what calls the tick."}
      - alertname: TickworkOverdue
        eval_time: 9m
        exp_alerts:
          - exp_labels: {job: t, severity: critical}
            exp_annotations: {summary: Work has been due for over five minutes. Read the logs of tick and run.}

  - name: a workflow fails for the first time, and later again
    interval: 1m
    input_series:
      - {series: 'tickwork_endings_total{job="t",workflow="sync",status="FAILED"}', values: _x20 1x30 2x20}
    alert_rule_test:
      - alertname: TickworkRunsFailing
        eval_time: 22m
        exp_alerts: &failing
          - exp_labels: {job: t, workflow: sync, severity: warning}
            exp_annotations: {summary: Runs of sync have failed in the last 15 minutes.}
      - {alertname: TickworkRunsFailing, eval_time: 45m}
      - {alertname: TickworkRunsFailing, eval_time: 55m, exp_alerts: *failing}

  - name: a queue is stuck, and its runs are late
    interval: 1m
    input_series:
      - {series: 'tickwork_queue_waiting{job="t",queue="api"}', values: 10+1x60}
      - {series: 'tickwork_lateness_seconds_bucket{job="t",workflow="sync",le="300.0"}', values: 0x60}
      - {series: 'tickwork_lateness_seconds_bucket{job="t",workflow="sync",le="900.0"}', values: 0+1x60}
      - {series: 'tickwork_lateness_seconds_bucket{job="t",workflow="sync",le="+Inf"}', values: 0+1x60}
    alert_rule_test:
      - alertname: TickworkQueueStuck
        eval_time: 35m
        exp_alerts:
          - exp_labels: {job: t, queue: api, severity: warning}
            exp_annotations: {summary: The line of the queue api is not getting shorter. It may be paused or tripped.}
      - alertname: TickworkRunsLate
        eval_time: 35m
        exp_alerts:
          - exp_labels: {job: t, workflow: sync, severity: warning}
            exp_annotations: {summary: Runs of sync begin over five minutes late.}
