"""Where Kafka is and how to get in: the settings, and the clients that every command shares."""
