# Every replica of the API reports the same map-wide figures, hence each `max`.
groups:
  - name: landpulse
    rules:
      - alert: ServiceDown
        # A stopped container leaves DNS, so it is no longer a target that could be down.
        expr: |
          max by (role) (up{job="landpulse"}) == 0
          or absent(up{role="ingest"}) or absent(up{role="features"})
          or absent(up{role="classifier"}) or absent(up{role="patterns"})
          or absent(up{role="fusion"}) or absent(up{role="api"})
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: No replica of {{ $labels.role }} answers.

      - alert: WorkerStuck
        expr: max by (service) (landpulse_worker_silent_seconds) > 120
        for: 3m
        labels: {severity: critical}
        annotations:
          summary: No worker of {{ $labels.service }} has run for five minutes.

      - alert: MapUnreadable
        expr: max(landpulse_map_readable) == 0
        for: 1m
        labels: {severity: critical}
        annotations:
          summary: Redis is out of reach, or has lost the map.

      - alert: FeedStalled
        expr: time() - max(landpulse_last_event_timestamp_seconds) > 15 * 60
        labels: {severity: warning}
        annotations:
          summary: No new event has arrived for 15 minutes.

      - alert: LagGrowing
        expr: |
          max by (service) (landpulse_consumer_lag_messages) > 100
          and max by (service) (deriv(landpulse_consumer_lag_messages[5m])) > 0
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.service }} has been falling behind for ten minutes."

      - alert: DeadLetters
        expr: max(delta(landpulse_rejected_records[15m])) > 0 and max(landpulse_dead_letters) > 0
        labels: {severity: warning}
        annotations:
          summary: Records were rejected; `landpulse dead-letters list` gives the reasons.

      - alert: ClassSharesShifting
        # `or` brings in the classes that have appeared or vanished.
        expr: |
          (
            abs(
              max by (land_use) (landpulse_class_share)
              - max by (land_use) (landpulse_class_share offset 1h)
            )
            or max by (land_use) (landpulse_class_share)
            or max by (land_use) (landpulse_class_share offset 1h)
          ) > 0.1
          and on () count(landpulse_class_share offset 1h) and on () max(landpulse_map_readable) == 1
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: The share of {{ $labels.land_use }} has moved by over ten points in an hour.
