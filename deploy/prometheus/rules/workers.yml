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

      - alert: InputStalled
        expr: max by (problem) (monitor_problem) > 0
        for: 30s
        keep_firing_for: 1m
        labels: {severity: critical, team: platform}
        annotations:
          summary: 'Input is not being judged: {{ $labels.problem }}'
          description: A worker cannot read all of its input. Its /health and its log name the topic or the broker.
          dashboard_url: *health_dashboard
          runbook: docs/runbook.md#inputstalled

      - alert: InvalidInput
        expr: max by (reason) (monitor_last_invalid_timestamp_seconds{reason!="no_profile"}) > time() - 900
        labels: {severity: warning, team: platform}
        annotations:
          summary: 'Input is being refused: {{ $labels.reason }}'
          description: Some input of the last 15 minutes was not judged. The invalid topic holds it, with the fix.
          dashboard_url: *health_dashboard
          runbook: docs/runbook.md#invalidinput

      - alert: MachineWithoutProfile
        expr: max by (machine) (monitor_last_no_profile_timestamp_seconds) > time() - 3600
        labels: {severity: warning, team: platform}
        annotations:
          summary: 'No profile matches {{ or $labels.machine "some further machines" }}'
          description: Events of the last hour were not judged. Add a profile, or correct the name at the producer.
          dashboard_url: *health_dashboard
          runbook: docs/runbook.md#machinewithoutprofile

      # The counts are gauges, and move between workers. The lowest value of the last hour is where the hour began.
      - record: track:monitor_dropped_events
        expr: max by (machine, characteristic, stream, profile, product, reason) (monitor_dropped_events)

      - record: track:monitor_applied_events
        expr: max by (machine, characteristic, stream, profile, product) (monitor_applied_events)

      - record: track:monitor_dropped_events:1h
        expr: track:monitor_dropped_events - min_over_time(track:monitor_dropped_events[1h])

      - record: track:monitor_applied_events:1h
        expr: track:monitor_applied_events - min_over_time(track:monitor_applied_events[1h])

      # At least 20 events, and more than one for every four that were applied. The second half covers a track whose
      # first sample already held its drops.
      - alert: EventsDropped
        expr: |
          (track:monitor_dropped_events:1h >= 20) > ignoring (reason) group_left track:monitor_applied_events:1h / 4
          or (
            (track:monitor_dropped_events >= 20) > ignoring (reason) group_left track:monitor_applied_events / 4
            unless last_over_time(track:monitor_dropped_events[1h] offset 1h)
          )
        keep_firing_for: 2m
        labels: {severity: warning, team: platform}
        annotations:
          summary: '{{ $labels.machine }}: an unusual share of events is dropped ({{ $labels.reason }})'
          description: >-
            {{ $value | humanize }} events of {{ $labels.machine }}{{ with $labels.characteristic }}, {{ . }}{{ end }}{{
            with $labels.stream }}, stream {{ . }}{{ end }} were left out of the evidence. If they were new parts,
            failures are going unseen: check the producer's ids, part names or counters.
          dashboard_url: '{{ $externalLabels.grafana }}/d/line-monitor-machine?var-machine={{ $labels.machine | urlquery }}'
          runbook: docs/runbook.md#eventsdropped

      # A backlog fills the window quickly, and that passes.
      - alert: IdWindowShort
        expr: min(monitor_id_window_age_seconds >= 0) < 60 unless on () monitor:behind
        for: 15m
        labels: {severity: warning, team: platform}
        annotations:
          summary: Event ids are remembered for less than a minute
          description: >-
            The shared window of ids reaches back {{ $value | humanizeDuration }}. If a gateway resends older events,
            all but each track's latest count twice.
          dashboard_url: *health_dashboard
          runbook: docs/runbook.md#idwindowshort

      - record: machine:monitor_clock_skew:running
        expr: |
          abs(max by (machine) (monitor_clock_skew_seconds)) > 300
          and on (machine) monitor_last_event_timestamp_seconds > time() - 600
          unless on () monitor:behind

      # A late flush or a backfill also looks like a slow clock, but only for the 10 minutes after it.
      - alert: ClockSkewed
        expr: machine:monitor_clock_skew:running and machine:monitor_clock_skew:running offset 15m
        keep_firing_for: 1h
        labels: {severity: warning, team: platform}
        annotations:
          summary: 'The clock of {{ $labels.machine }} is {{ $value | humanizeDuration }} off'
          description: >-
            Its events are judged and alert as usual, but the times in its decisions and suspect ranges are wrong.
            Set its clock or its time zone.
          dashboard_url: *health_dashboard
          runbook: docs/runbook.md#clockskewed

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
