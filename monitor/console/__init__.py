"""The console: pages and a JSON API over the history, and the report that shares their charts."""
