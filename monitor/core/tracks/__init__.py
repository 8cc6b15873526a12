"""The Python side of tracks: finding them, running a batch, and writing decisions. Private to the core."""
