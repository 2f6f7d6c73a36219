# Prometheus alert rules. Each `job`, and each `namespace` within one, alerts separately. See docs/monitoring.md.
groups:
  - name: tickwork
    rules:
      # A job is known by its metrics of the last week, or by its name if it has never answered.
      - alert: TickworkSilent
        expr: |
          group by (job, namespace) (
            present_over_time(tickwork_store_up[7d]) or max_over_time(up{job=~"(?i).*tickwork.*"}[5m]) == 0
          )
          unless on (job, namespace) present_over_time(tickwork_store_up[5m])
          or absent_over_time(tickwork_store_up[7d])
        labels: {severity: critical}
        annotations:
          summary: No metrics have come from Tickwork for five minutes. Check the server, and the scrape's token.

      - alert: TickworkStoreDown
        expr: max by (job, namespace) (tickwork_store_up) == 0
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: Tickwork cannot read its store, so nothing fires.

      - alert: TickworkNotTicking
        expr: time() - max by (job, namespace) (tickwork_last_tick_timestamp_seconds) > 300
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: No tick has come for five minutes, so nothing fires. Check what calls the tick.

      - alert: TickworkOverdue
        expr: max by (job, namespace) (tickwork_overdue_seconds) > 300
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: Work has been due for over five minutes. Read the logs of tick and run.

      # A series begins at its first failure, which `increase` does not see. The second half does.
      - alert: TickworkRunsFailing
        expr: |
          sum by (job, namespace, workflow) (
            increase(tickwork_endings_total{status=~"FAILED|TIMED_OUT"}[15m]) > 0
            or (tickwork_endings_total{status=~"FAILED|TIMED_OUT"} unless tickwork_endings_total offset 15m)
          )
        labels: {severity: warning}
        annotations:
          summary: Runs of {{ $labels.workflow }} have failed in the last 15 minutes.

      - alert: TickworkRunsLate
        expr: |
          histogram_quantile(
            0.95, sum by (job, namespace, workflow, le) (rate(tickwork_lateness_seconds_bucket[15m]))
          ) > 300
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: Runs of {{ $labels.workflow }} begin over five minutes late.

      - alert: TickworkQueueStuck
        expr: |
          max by (job, namespace, queue) (tickwork_queue_waiting) > 0
          and max by (job, namespace, queue) (tickwork_queue_waiting)
            >= max by (job, namespace, queue) (tickwork_queue_waiting offset 15m)
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: The line of the queue {{ $labels.queue }} is not getting shorter. It may be paused or tripped.
