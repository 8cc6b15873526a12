"""From a history of events to a configuration."""
