"""A simulated plant, an embedded broker to run it on, and the metrics that the live board reads."""
