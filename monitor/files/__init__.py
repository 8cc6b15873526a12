"""Files as people save them, read in chunks through the same mapping and validation as Kafka messages."""
