"""The compiled filter: flat arrays, and the Numba code that updates and reads them. Private to the core."""
