"""What a profile will do before it goes live."""
