"""From rows of fields to valid events, for Kafka and files alike."""
