"""The source of deploy/grafana/dashboards. `make dashboards` writes them."""
