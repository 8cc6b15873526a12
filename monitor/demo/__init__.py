"""A simulated plant, an embedded broker to run it on, and what a live board reads from a running monitor."""
