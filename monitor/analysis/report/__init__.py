"""One self-contained page about a replay."""
