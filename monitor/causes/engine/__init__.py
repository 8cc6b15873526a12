"""The arithmetic of causes, on arrays alone: no files, no names and no clock. docs/causes.md gives the method."""
