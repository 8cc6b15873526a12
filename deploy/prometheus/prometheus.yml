global:
  # These two and Alertmanager's group_wait add up to the longest wait for a page: 25 s.
  scrape_interval: 10s
  evaluation_interval: 5s
  external_labels:
    # Where an operator's browser finds Grafana and the console. Alerts build their links from these.
    grafana: http://localhost:3000
    console: http://localhost:8070

rule_files:
  - rules/*.yml

alerting:
  alertmanagers:
    - static_configs:
        - targets: [alertmanager:9093]

scrape_configs:
  - job_name: line-monitor
    scrape_timeout: 10s
    # The service's name resolves to the address of every replica.
    dns_sd_configs:
      - names: [monitor]
        type: A
        port: 6066
        refresh_interval: 5s
    # A flood of serial numbers that are each unhealthy at once would fill Prometheus. ExportOverflow counts them.
    metric_relabel_configs:
      - source_labels: [overflow]
        regex: "true"
        action: drop
