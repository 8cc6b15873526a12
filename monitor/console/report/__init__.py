"""One self-contained page about a replay, made from the console's own answers and charts."""
