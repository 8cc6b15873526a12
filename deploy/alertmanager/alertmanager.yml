route:
  receiver: platform
  group_by: [alertname]
  group_wait: 30s
  group_interval: 5m
  repeat_interval: 4h
  routes:
    # The first page went unanswered, so this one is for somebody else.
    - matchers: [alertname="IncidentUnacknowledged"]
      receiver: quality-escalation
      group_by: [machine]
    # One group a machine, whatever the alert: a verdict that grows more severe updates a page and opens no second one.
    # Every alert lasts longer than these waits, or Alertmanager would never send it.
    - matchers: [team="quality", severity="critical"]
      receiver: quality-page
      group_by: [machine]
      group_wait: 10s
      group_interval: 10s
    # One message for all, as a network fault silences a whole hall.
    - matchers: [alertname="MachineSilent"]
      receiver: quality-warning
    - matchers: [team="quality"]
      receiver: quality-warning
      group_by: [machine]

# Both sides of a rule about tracks always have `machine`. Labels that both lack would count as equal.
inhibit_rules:
  - source_matchers: [alertname="HypothesisResurrected"]
    target_matchers: ['alertname=~"MachineBad|MachineDrifting"']
    equal: [machine, characteristic, stream, profile, product]
  - source_matchers: [alertname="MachineBad"]
    target_matchers: [alertname="MachineDrifting"]
    equal: [machine, characteristic, stream, profile, product]
  - source_matchers: [alertname="WorkerDown"]
    target_matchers: [alertname="WorkerUnreachable"]

# Until a receiver is given somewhere to send (docs/deploy.md), its alerts show only at http://localhost:9093.
receivers:
  - name: quality-page
  - name: quality-escalation
  - name: quality-warning
  - name: platform
