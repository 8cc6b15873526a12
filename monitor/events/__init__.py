"""From what plants send to valid events: the `[input]` mapping, and the one validation that Kafka and files share."""
