# promtool test rules deploy/prometheus/alerts.test.yml
rule_files: [alerts.yml]
evaluation_interval: 1m

tests:
  - name: a service is down when its last replica fails or leaves DNS
    interval: 1m
    input_series:
      - {series: 'up{job="landpulse", role="ingest"}', values: 1x20}
      - {series: 'up{job="landpulse", role="features", instance="a"}', values: 1x20}
      - {series: 'up{job="landpulse", role="features", instance="b"}', values: 0x20}
      - {series: 'up{job="landpulse", role="classifier"}', values: 1x5 0x15}
      - {series: 'up{job="landpulse", role="patterns"}', values: 1x5 stale}
      - {series: 'up{job="landpulse", role="fusion"}', values: 1x20}
      - {series: 'up{job="landpulse", role="api"}', values: 1x20}
    alert_rule_test:
      - {alertname: ServiceDown, eval_time: 5m}
      - alertname: ServiceDown
        eval_time: 10m
        exp_alerts:
          - exp_labels: {role: classifier, severity: critical}
            exp_annotations: {summary: No replica of classifier answers.}
          - exp_labels: {role: patterns, severity: critical}
            exp_annotations: {summary: No replica of patterns answers.}

  - name: a worker stops running
    interval: 1m
    input_series:
      - {series: 'landpulse_worker_silent_seconds{service="fusion"}', values: 1+60x10}
      - {series: 'landpulse_worker_silent_seconds{service="features"}', values: 1x10}
    alert_rule_test:
      - {alertname: WorkerStuck, eval_time: 3m}
      - alertname: WorkerStuck
        eval_time: 6m
        exp_alerts:
          - exp_labels: {service: fusion, severity: critical}
            exp_annotations: {summary: No worker of fusion has run for five minutes.}

  - name: Redis goes, which is no shift in class shares
    interval: 1m
    input_series:
      - {series: landpulse_map_readable, values: 1x70 0x30}
      - {series: 'landpulse_class_share{land_use="Retail"}', values: 1x70 stale}
    alert_rule_test:
      - {alertname: MapUnreadable, eval_time: 70m}
      - {alertname: ClassSharesShifting, eval_time: 90m}
      - alertname: MapUnreadable
        eval_time: 73m
        exp_alerts:
          - exp_labels: {severity: critical}
            exp_annotations: {summary: "Redis is out of reach, or has lost the map."}

  - name: the feed stops after ten minutes
    interval: 1m
    input_series:
      - {series: landpulse_last_event_timestamp_seconds, values: 0+60x10 600x30}
    alert_rule_test:
      - {alertname: FeedStalled, eval_time: 24m}
      - alertname: FeedStalled
        eval_time: 26m
        exp_alerts:
          - exp_labels: {severity: warning}
            exp_annotations: {summary: No new event has arrived for 15 minutes.}

  - name: lag that grows fires, and lag that drains does not
    interval: 1m
    input_series:
      - {series: 'landpulse_consumer_lag_messages{service="features"}', values: 0+50x20}
      - {series: 'landpulse_consumer_lag_messages{service="patterns"}', values: 900-10x20}
    alert_rule_test:
      - {alertname: LagGrowing, eval_time: 8m}
      - alertname: LagGrowing
        eval_time: 15m
        exp_alerts:
          - exp_labels: {service: features, severity: warning}
            exp_annotations: {summary: features has been falling behind for ten minutes.}

  - name: new dead letters fire, and old ones do not
    interval: 1m
    input_series:
      - {series: landpulse_rejected_records, values: 3x20 4x30}
      - {series: landpulse_dead_letters, values: 3x20 4x30}
    alert_rule_test:
      - {alertname: DeadLetters, eval_time: 19m}
      - alertname: DeadLetters
        eval_time: 22m
        exp_alerts:
          - exp_labels: {severity: warning}
            exp_annotations:
              summary: Records were rejected; `landpulse dead-letters list` gives the reasons.
      - {alertname: DeadLetters, eval_time: 45m}

  - name: one class shrinks and another appears
    interval: 1m
    input_series:
      - {series: landpulse_map_readable, values: 1x100}
      - {series: 'landpulse_class_share{land_use="Residential"}', values: 0.7x70 0.5x30}
      - {series: 'landpulse_class_share{land_use="Retail"}', values: 0.3x70 0.32x30}
      - {series: 'landpulse_class_share{land_use="Industrial"}', values: _x71 0.18x30}
    alert_rule_test:
      - {alertname: ClassSharesShifting, eval_time: 30m}
      - {alertname: ClassSharesShifting, eval_time: 70m}
      - alertname: ClassSharesShifting
        eval_time: 85m
        exp_alerts:
          - exp_labels: {land_use: Residential, severity: warning}
            exp_annotations:
              summary: The share of Residential has moved by over ten points in an hour.
          - exp_labels: {land_use: Industrial, severity: warning}
            exp_annotations:
              summary: The share of Industrial has moved by over ten points in an hour.
