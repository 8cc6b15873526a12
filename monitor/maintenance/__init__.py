"""Work on a monitor from outside: reading its stored state, backup and restore, and its refused input."""
