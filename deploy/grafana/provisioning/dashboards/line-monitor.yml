apiVersion: 1
providers:
  - name: line-monitor
    type: file
    options:
      path: /etc/grafana/dashboards
