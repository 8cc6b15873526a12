"""From the bytes of messages to the fields that a mapping reads."""
