# Alerts for the people who run the monitor. Problems are read from the time of their last occurrence, because
# increase() misses whatever a counter held at its first scrape.
groups:
  - name: line-monitor.workers
    rules:
      # `up` cannot tell: a container that has stopped leaves DNS, and so is no target at all.
      - record: monitor:unwatched
        expr: max(monitor_shards) - sum(monitor_shards_owned) > 0 or absent(monitor_shards > 0)

      # More than half a minute of work waits. A few records are always in flight.
      - record: monitor:behind
        expr: |
          (sum by (stage) (monitor_lag_records) > 10) > 30 * sum by (stage) (rate(monitor_records_total[1m]))

      - alert: WorkerDown
        expr: monitor:unwatched
        for: 2m
        labels: {severity: critical, team: platform}
        annotations:
          summary: Some machines are not being judged
          description: >-
            At least one shard has had no worker that Prometheus can scrape for 2 minutes. Events wait in Kafka, and
            the alerts of the machines concerned stay as they were.
          dashboard_url: &health_dashboard '{{ $externalLabels.grafana }}/d/line-monitor-health'
          runbook: docs/runbook.md#workerdown

      - alert: WorkerUnreachable
        expr: up{job="line-monitor"} == 0
        for: 5m
        labels: {severity: warning, team: platform}
        annotations:
          summary: Worker {{ $labels.instance }} cannot be scraped
          description: Its scrapes have failed for 5 minutes. Prometheus' page of targets gives the error.
          dashboard_url: *health_dashboard
          runbook: docs/runbook.md#workerunreachable

      - alert: WorkerFallingBehind
        expr: monitor:behind
        for: 5m
        keep_firing_for: 2m
        labels: {severity: warning, team: platform}
        annotations:
          summary: The monitor is falling behind at {{ $labels.stage }}
          description: '{{ $value | humanize }} records wait, more than 30 s of work. Decisions come late.'
          dashboard_url: *health_dashboard
          runbook: docs/runbook.md#workerfallingbehind

      - alert: InvalidInput
        expr: max by (reason) (monitor_last_invalid_timestamp_seconds{reason!="no_profile"}) > time() - 900
        labels: {severity: warning, team: platform}
        annotations:
          summary: 'Input is being refused: {{ $labels.reason }}'
          description: Some input of the last 15 minutes was not judged. The invalid topic holds it, with the mend.
          dashboard_url: *health_dashboard
          runbook: docs/runbook.md#invalidinput

      - alert: MachineWithoutProfile
        expr: max by (machine) (monitor_last_no_profile_timestamp_seconds) > time() - 3600
        labels: {severity: warning, team: platform}
        annotations:
          summary: 'No profile matches {{ or $labels.machine "some further machines" }}'
          description: Events of the last hour were not judged. Add a profile, or mend the name at the producer.
          dashboard_url: *health_dashboard
          runbook: docs/runbook.md#machinewithoutprofile

      # A loss cannot be undone, so its alert outlives the worker that found it.
      - alert: InputLost
        expr: max(max_over_time(monitor_last_loss_timestamp_seconds[1h]) > 0) > time() - 3600
        labels: {severity: critical, team: platform}
        annotations:
          summary: Kafka deleted input before it was judged
          description: Some parts have never been judged. The worker's log names the topic and the offsets.
          dashboard_url: *health_dashboard
          runbook: docs/runbook.md#inputlost

      - alert: TracksEvicted
        expr: max(max_over_time(monitor_last_eviction_timestamp_seconds[1h]) > 0) > time() - 3600
        labels: {severity: warning, team: platform}
        annotations:
          summary: Tracks are being forgotten to stay within limits.tracks
          description: Most often a producer puts serial numbers in `machine`, `characteristic` or `stream`.
          dashboard_url: *health_dashboard
          runbook: docs/runbook.md#tracksevicted

      - alert: ExportTruncated
        expr: sum(monitor_tracks - monitor_exported_tracks) > 0
        for: 5m
        labels: {severity: warning, team: platform}
        annotations:
          summary: Some healthy tracks are left out of the metrics
          description: >-
            {{ $value | humanize }} tracks are judged but not shown, and cannot raise MachineSilent. Any that turns
            unhealthy is shown at once.
          dashboard_url: *health_dashboard
          runbook: docs/runbook.md#exporttruncated

      - alert: ExportOverflow
        expr: sum(monitor_overflow_tracks) > 0
        keep_firing_for: 2m
        labels: {severity: critical, team: platform}
        annotations:
          summary: Too many new tracks are unhealthy for each to have its own alert
          description: >-
            {{ $value | humanize }} tracks were unhealthy within their first three events, and Prometheus does not
            store them. Most likely a producer puts serial numbers in `machine`. The decisions topic names each.
          dashboard_url: *health_dashboard
          runbook: docs/runbook.md#exportoverflow
