"""Hypotheses, the filter, verdicts and lots. Pure: no Kafka, clock, metrics or files."""
