"""The stated limits of an event. The size of a message is a key of the mapping."""

DEEPEST_NESTING = 256
LONGEST_NAME = 200
LONGEST_TEXT = 1000
MOST_EVENTS = 10_000  # from one message
LARGEST_SUBGROUP = 10_000  # readings
MOST_FACTORS = 32  # of one event
MOST_FACTOR_NAMES = 128  # in one batch, where each takes a column
