"""A streaming sequential-test monitor for production lines."""
