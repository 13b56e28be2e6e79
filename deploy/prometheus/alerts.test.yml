# promtool test rules deploy/prometheus/alerts.test.yml
# Each case holds series that must fire an alert beside series that must not.
rule_files: [alerts.yml]

tests:
  - name: down only when every replica is
    interval: 1m
    input_series:
      - {series: 'up{job="querist", instance="a"}', values: 0x20}
      - {series: 'up{job="querist", instance="b"}', values: 1x10 0x9}
    alert_rule_test:
      - {alertname: QueristDown, eval_time: 10m}
      - alertname: QueristDown
        eval_time: 15m
        exp_alerts:
          - exp_labels: {severity: critical}
            exp_annotations:
              summary: No API replica can be scraped. The API or Redis is down, or the monitor key is refused.

  - name: one alert from two replicas, and none for a restart
    interval: 1m
    input_series:
      - {series: 'querist_workers{queue="rounds", instance="a"}', values: 0x5}
      - {series: 'querist_workers{queue="rounds", instance="b"}', values: 0x5}
      - {series: 'querist_workers{queue="bulk", instance="a"}', values: 1x4 0}
    alert_rule_test:
      - alertname: QueristNoWorkers
        eval_time: 5m
        exp_alerts:
          - exp_labels: {severity: critical, queue: rounds}
            exp_annotations: {summary: No worker is on the rounds queue.}

  - name: memory, but not without a limit
    interval: 1m
    input_series:
      - {series: querist_redis_memory_bytes, values: 90x30}
      - {series: querist_redis_memory_limit_bytes, values: 0x10 200x9 100x9}
    alert_rule_test:
      - {alertname: QueristRedisMemory, eval_time: 10m}
      - {alertname: QueristRedisMemory, eval_time: 20m}
      - alertname: QueristRedisMemory
        eval_time: 30m
        exp_alerts:
          - exp_labels: {severity: critical}
            exp_annotations: {summary: Redis uses 90% of its memory limit.}

  - name: a stale ranking, but not while an import is encoded
    interval: 1m
    input_series:
      - {series: 'querist_ranking_lag_seconds{session="stuck"}', values: 0+60x5}
      - {series: 'querist_session_ready{session="stuck"}', values: 1x5}
      - {series: 'querist_ranking_lag_seconds{session="importing"}', values: 0+60x5}
      - {series: 'querist_session_ready{session="importing"}', values: 0x5}
      - {series: 'querist_ranking_lag_seconds{session="busy"}', values: 2x5}
    alert_rule_test:
      - alertname: QueristStaleRanking
        eval_time: 5m
        exp_alerts:
          - exp_labels: {severity: warning, session: stuck}
            exp_annotations: {summary: The ranking of stuck is over a minute behind its labels.}

  - name: work that keeps failing, but not one failure
    interval: 1m
    input_series:
      - {series: 'querist_session_failing{session="broken", work="round"}', values: 1x5}
      - {series: 'querist_session_failing{session="unlucky", work="round"}', values: 0x4 1}
    alert_rule_test:
      - alertname: QueristFailingWork
        eval_time: 5m
        exp_alerts:
          - exp_labels: {severity: warning, session: broken, work: round}
            exp_annotations: {summary: The round work of broken keeps failing.}

  - name: slow polls, but not long ones
    interval: 1m
    input_series:
      - {series: 'querist_query_seconds_bucket{wait="false", le="0.1"}', values: 0+100x20 2000+50x20}
      - {series: 'querist_query_seconds_bucket{wait="false", le="1.0"}', values: 0+100x20 2000+100x20}
      - {series: 'querist_query_seconds_bucket{wait="false", le="+Inf"}', values: 0+100x20 2000+100x20}
      - {series: 'querist_query_seconds_bucket{wait="true", le="0.1"}', values: 0x40}
      - {series: 'querist_query_seconds_bucket{wait="true", le="1.0"}', values: 0+500x40}
      - {series: 'querist_query_seconds_bucket{wait="true", le="+Inf"}', values: 0+500x40}
    alert_rule_test:
      - {alertname: QueristSlowQueries, eval_time: 20m}
      - alertname: QueristSlowQueries
        eval_time: 40m
        exp_alerts:
          - exp_labels: {severity: warning}
            exp_annotations: {summary: "One poll in twenty takes over 250 ms, without having asked to wait."}

  - name: server errors, but not refusals or probes
    interval: 1m
    input_series:
      - {series: 'querist_http_requests_total{route="/v1/me", status="401"}', values: 0+60x40}
      - {series: 'querist_http_requests_total{route="/readyz", status="503"}', values: 0+60x40}
      - {series: 'querist_http_requests_total{route="/v1/me", status="507"}', values: 0x20 0+60x20}
    alert_rule_test:
      - {alertname: QueristServerErrors, eval_time: 20m}
      - alertname: QueristServerErrors
        eval_time: 40m
        exp_alerts:
          - exp_labels: {severity: warning}
            exp_annotations: {summary: Calls keep failing with a 5xx status.}

  - name: falling quality, but not a move within the interval
    interval: 1m
    input_series:
      - {series: 'querist_accuracy{session="fallen", bound="estimate"}', values: 0.9x10 0.75x40}
      - {series: 'querist_accuracy{session="fallen", bound="low"}', values: 0.8x10 0.65x40}
      - {series: 'querist_accuracy{session="noisy", bound="estimate"}', values: 0.9x10 0.82x40}
      - {series: 'querist_accuracy{session="noisy", bound="low"}', values: 0.8x10 0.72x40}
      - {series: 'querist_test_score{session="noisy", score="accuracy"}', values: 0.9x10 0.87x40}
      - {series: 'querist_test_score{session="tested", score="accuracy"}', values: 0.9x10 0.8x40}
    alert_rule_test:
      - alertname: QueristFallingQuality
        eval_time: 50m
        exp_alerts:
          - exp_labels: {severity: warning, session: fallen}
            exp_annotations: {summary: The accuracy of fallen has fallen within the last day.}
          - exp_labels: {severity: warning, session: tested}
            exp_annotations: {summary: The accuracy of tested has fallen within the last day.}

  - name: drift that lasts, but not a short burst
    interval: 1m
    input_series:
      - {series: 'querist_drifting{session="moved"}', values: 0x10 1x30}
      - {series: 'querist_drifting{session="burst"}', values: 0x25 1x10}
    alert_rule_test:
      - alertname: QueristDrift
        eval_time: 35m
        exp_alerts:
          - exp_labels: {severity: warning, session: moved}
            exp_annotations: {summary: Many texts sent to moved are unlike those that its model has learnt from.}
