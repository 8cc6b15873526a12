"""The stated limits of an event. The size of a message is a key of the mapping."""

DEEPEST_NESTING = 256
LONGEST_NAME = 200
LONGEST_TEXT = 1000
MOST_EVENTS = 10_000  # from one message
