"""How soon each detector finds a fault, all at the same false-alarm rate. docs/detection.md has the method."""
