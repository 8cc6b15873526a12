"""What Prometheus scrapes: a worker's own counters, and the state of the tracks that it holds."""
