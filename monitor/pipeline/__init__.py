"""Route and judge, and the records between them. Pure: the worker brings the bytes and the time."""
