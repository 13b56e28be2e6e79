# docs/operations.md says what to do about each alert.
# Every API replica reports the whole deployment, so the rules take the `max` over replicas, not the sum.
groups:
  - name: querist
    rules:
      - alert: QueristDown
        expr: max(up{job="querist"}) == 0 or absent(up{job="querist"})
        for: 1m
        labels: {severity: critical}
        annotations:
          summary: No API replica can be scraped. The API or Redis is down, or the monitor key is refused.

      - alert: QueristNoWorkers
        expr: max by (queue) (querist_workers) == 0
        for: 1m
        labels: {severity: critical}
        annotations:
          summary: No worker is on the {{ $labels.queue }} queue.

      - alert: QueristRedisMemory
        expr: max(querist_redis_memory_bytes / (querist_redis_memory_limit_bytes > 0)) > 0.8
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: Redis uses {{ $value | humanizePercentage }} of its memory limit.

      - alert: QueristStaleRanking
        expr: max by (session) (querist_ranking_lag_seconds unless querist_session_ready == 0) > 60
        for: 2m
        labels: {severity: warning}
        annotations:
          summary: The ranking of {{ $labels.session }} is over a minute behind its labels.

      - alert: QueristFailingWork
        expr: max by (session, work) (querist_session_failing) == 1
        for: 2m
        labels: {severity: warning}
        annotations:
          summary: The {{ $labels.work }} work of {{ $labels.session }} keeps failing.

      - alert: QueristSlowQueries
        expr: histogram_quantile(0.95, max by (le) (rate(querist_query_seconds_bucket{wait="false"}[5m]))) > 0.25
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: One poll in twenty takes over 250 ms, without having asked to wait.

      - alert: QueristServerErrors
        expr: sum(max without (instance) (rate(querist_http_requests_total{status=~"5..", route!="/readyz"}[5m]))) > 0.1
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: Calls keep failing with a 5xx status.

      - alert: QueristFallingQuality
        expr: |
          max by (session) (querist_accuracy{bound="estimate"})
            < max by (session) (max_over_time(querist_accuracy{bound="low"}[1d]))
          or max by (session) (querist_test_score{score="accuracy"})
            < max by (session) (max_over_time(querist_test_score{score="accuracy"}[1d])) - 0.05
        for: 30m
        labels: {severity: warning}
        annotations:
          summary: The accuracy of {{ $labels.session }} has fallen within the last day.

      - alert: QueristDrift
        expr: max by (session) (querist_drifting) == 1
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: Many texts sent to {{ $labels.session }} are unlike those that its model has learnt from.
