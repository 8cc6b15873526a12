# Alerts for the people who run the line. They read only what is latched in durable state, so nothing is lost between
# two scrapes, and they drop `instance`, so a machine that moves to another worker keeps its alert.
# Times are those at which the monitor got the events, so no producer's clock can mute an alert.
# Verdicts have no `for`: the sequential test has already waited for enough evidence.
groups:
  - name: line-monitor.machines
    rules:
      # While some shard has no worker, a machine that has vanished keeps its alerts: no news is not a repair.
      # Each alert below takes its own back with exactly the labels it had, or Alertmanager would see a new one.
      - record: monitor:held_alerts
        expr: |
          max without (alertstate) (ALERTS{team="quality", alertstate="firing"})
          and on () monitor:unwatched
          unless on (machine) monitor_machine_verdict

      - record: track:monitor_last_event:unhealthy
        expr: |
          max by (machine, characteristic, stream, profile, product) (monitor_last_event_timestamp_seconds and monitor_gravity > 0)

      # The hour starts when Prometheus first sees the event, so that a fault that was judged late still alerts.
      - record: track:monitor_stopped
        expr: |
          (
            track:monitor_last_event:unhealthy <= last_over_time(track:monitor_last_event:unhealthy[1h] offset 1h)
            or track:monitor_last_event:unhealthy < time() - 3 * 86400
          )
          unless on (machine, characteristic, stream, profile, product)
            monitor_silent_after_seconds > time() - monitor_last_event_timestamp_seconds
          or max by (machine, characteristic, stream, profile, product) (monitor_paused)

      - record: track:monitor_open_incident
        expr: |
          max by (machine, characteristic, stream, profile, product, verdict) (
            monitor_verdict and ignoring (verdict) monitor_gravity > 0
          )
          unless ignoring (verdict) track:monitor_stopped

      - record: track:monitor_resurrection
        expr: |
          max by (machine, characteristic, stream, profile, product, hypothesis) (
            monitor_resurrected unless on (machine, characteristic, stream, profile, product) track:monitor_stopped
            or monitor_last_resurrection_timestamp_seconds > time() - 600
          )

      - record: track:monitor_alarm_seen
        expr: |
          max by (machine, characteristic, stream, profile, product, verdict) (monitor_last_alarm_timestamp_seconds)
          and track:monitor_open_incident

      # An incident that opened and ended between two scrapes, as in a late flush, alerts for 10 minutes.
      - record: track:monitor_incident
        expr: |
          track:monitor_open_incident
          or (
            max by (machine, characteristic, stream, profile, product, verdict) (monitor_last_alarm_timestamp_seconds)
              > time() - 600
            unless
              max by (machine, characteristic, stream, profile, product, verdict) (monitor_last_alarm_timestamp_seconds)
              <= max_over_time(track:monitor_alarm_seen[15m])
            unless on (machine, characteristic, stream, profile, product) track:monitor_resurrection{hypothesis!="blind"}
          )

      - alert: HypothesisResurrected
        expr: |
          track:monitor_resurrection{hypothesis!="blind"}
          or ignoring (alertname, severity, team) monitor:held_alerts{alertname="HypothesisResurrected"}
        keep_firing_for: 2m
        labels: {severity: critical, team: quality}
        annotations:
          summary: '{{ $labels.machine }}: the hypothesis "{{ $labels.hypothesis }}" has been resurrected'
          description: >-
            The data of {{ $labels.machine }}{{ with $labels.characteristic }}, {{ . }}{{ end }}{{ with $labels.stream }},
            stream {{ . }}{{ end }} were best explained by something that profile {{ $labels.profile }} holds nearly
            impossible. Check the machine and its inspection now, and hold the suspect parts.
          dashboard_url: &machine_dashboard >-
            {{ $externalLabels.grafana }}/d/line-monitor-machine?var-machine={{ $labels.machine | urlquery }}{{
            with $labels.characteristic }}&var-characteristic={{ . | urlquery }}{{ end }}{{
            with $labels.stream }}&var-stream={{ . | urlquery }}{{ end }}
          console_url: &incident_page >-
            {{ $externalLabels.console }}{{ with printf
            "monitor_latest_incident{machine=%q, characteristic=%q, stream=%q, profile=%q, product=%q}"
            $labels.machine $labels.characteristic $labels.stream $labels.profile $labels.product | query
            }}/incidents/{{ first . | label "incident" | urlquery }}{{ else
            }}/machines?machine={{ $labels.machine | urlquery }}{{ end }}
          runbook: docs/runbook.md#hypothesisresurrected

      # Any verdict that has no alert of its own counts as bad, whatever a profile has named it.
      - alert: MachineBad
        expr: |
          track:monitor_incident{verdict!~"drifting|blind"}
          unless on (machine, characteristic, stream, profile, product) monitor_resurrected{hypothesis!="blind"}
          or ignoring (alertname, severity, team) monitor:held_alerts{alertname="MachineBad"}
        keep_firing_for: 2m
        labels: {severity: critical, team: quality}
        annotations:
          summary: '{{ $labels.machine }} is {{ $labels.verdict }}'
          description: >-
            {{ $labels.machine }}{{ with $labels.characteristic }}, {{ . }}{{ end }}{{ with $labels.stream }},
            stream {{ . }}{{ end }} has most likely reached the limit of profile {{ $labels.profile }}.
            Hold the suspect parts, fix the cause, then send a reset.
          dashboard_url: *machine_dashboard
          console_url: *incident_page
          runbook: docs/runbook.md#machinebad

      - alert: MachineDrifting
        expr: |
          track:monitor_incident{verdict="drifting"}
          or ignoring (alertname, severity, team) monitor:held_alerts{alertname="MachineDrifting"}
        keep_firing_for: 2m
        labels: {severity: warning, team: quality}
        annotations:
          summary: '{{ $labels.machine }} is drifting'
          description: >-
            {{ $labels.machine }}{{ with $labels.characteristic }}, {{ . }}{{ end }}{{ with $labels.stream }},
            stream {{ . }}{{ end }} has left the good band of profile {{ $labels.profile }} and is still short of the
            limit. Plan an adjustment.
          dashboard_url: *machine_dashboard
          console_url: *incident_page
          runbook: docs/runbook.md#machinedrifting

      # The resurrection of `blind` has this name because it calls for another response. Once a track has some other
      # fault, its inspection evidently sees again.
      - alert: InspectionSuspiciouslyGood
        expr: |
          label_replace(
            max without (verdict) (track:monitor_incident{verdict="blind"}), "hypothesis", "blind", "", ""
          )
          or (
            track:monitor_resurrection{hypothesis="blind"}
            unless on (machine, characteristic, stream, profile, product) track:monitor_incident
          )
          or ignoring (alertname, severity, team) monitor:held_alerts{alertname="InspectionSuspiciouslyGood"}
        keep_firing_for: 2m
        labels: {severity: critical, team: quality}
        annotations:
          summary: '{{ $labels.machine }}: too good to be true, the hypothesis "blind" has been resurrected'
          description: >-
            The inspection of {{ $labels.machine }}{{ with $labels.characteristic }}, {{ . }}{{ end }}{{
            with $labels.stream }}, stream {{ . }}{{ end }} passes everything, or its gauge is stuck. Put a known bad
            part through it. If that is caught, profile {{ $labels.profile }} states `good` too high.
          dashboard_url: *machine_dashboard
          console_url: *incident_page
          runbook: docs/runbook.md#inspectionsuspiciouslygood

      # A pause or a stop does not end this one: the suspect parts still need somebody.
      - alert: IncidentUnacknowledged
        expr: |
          max by (machine, characteristic, stream, profile, product) (monitor_acknowledge_by_timestamp_seconds) <= time()
          or ignoring (alertname, severity, team) monitor:held_alerts{alertname="IncidentUnacknowledged"}
        keep_firing_for: 2m
        labels: {severity: critical, team: quality}
        annotations:
          summary: '{{ $labels.machine }}: nobody has acknowledged its incident'
          description: >-
            The incident of {{ $labels.machine }}{{ with $labels.characteristic }}, {{ . }}{{ end }}{{
            with $labels.stream }}, stream {{ . }}{{ end }} has been open for longer than acknowledge_within of
            profile {{ $labels.profile }}. Find somebody to take it, and acknowledge it.
          dashboard_url: *machine_dashboard
          console_url: *incident_page
          runbook: docs/runbook.md#incidentunacknowledged

      - alert: ReadingOutOfSpec
        expr: |
          max by (machine, characteristic, stream, profile, product) (monitor_last_out_of_spec_timestamp_seconds)
            > time() - 600
        keep_firing_for: 2m
        labels: {severity: warning, team: quality}
        annotations:
          summary: '{{ $labels.machine }} has made a part that is out of specification'
          description: >-
            A reading of {{ $labels.machine }}{{ with $labels.characteristic }}, {{ . }}{{ end }}{{
            with $labels.stream }}, stream {{ . }}{{ end }} was outside its specification limits in the last 10
            minutes. Take the part out. Each out_of_spec decision names one.
          dashboard_url: *machine_dashboard
          console_url: &machine_page '{{ $externalLabels.console }}/machines?machine={{ $labels.machine | urlquery }}'
          runbook: docs/runbook.md#readingoutofspec

      - alert: LotRejected
        expr: |
          max by (machine, characteristic, stream, profile, product, lot) (monitor_last_rejected_lot_timestamp_seconds)
            > time() - 600
        keep_firing_for: 2m
        labels: {severity: warning, team: quality}
        annotations:
          summary: '{{ $labels.machine }} has rejected lot {{ $labels.lot }}'
          description: >-
            The lot failed the sampling plan of profile {{ $labels.profile }}. Block it, and check the lot decisions for
            others that were rejected at the same moment.
          dashboard_url: *machine_dashboard
          console_url: *machine_page
          runbook: docs/runbook.md#lotrejected

      # By machine, because a changeover leaves the last product's track quiet. A monitor that is catching up sees
      # every machine as silent, hence the `unless` and the `for`.
      - alert: MachineSilent
        expr: |
          time() - max by (machine) (monitor_last_event_timestamp_seconds)
            > min by (machine) (monitor_silent_after_seconds)
          unless on () monitor:behind
          or on (machine) monitor:held_alerts{alertname="MachineSilent"}
        for: 1m
        keep_firing_for: 2m
        labels: {severity: warning, team: quality}
        annotations:
          summary: '{{ $labels.machine }} has gone silent'
          description: >-
            {{ $labels.machine }} has sent nothing for longer than its profile's silent_after. If it is running, its
            parts are not being judged. If the stop is planned, send a pause event.
          dashboard_url: *machine_dashboard
          console_url: *machine_page
          runbook: docs/runbook.md#machinesilent
