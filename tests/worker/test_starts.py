"""Where an input partition starts, in the cases that a healthy broker cannot be made to show."""

import pytest
from aiokafka.structs import OffsetAndMetadata

from monitor.pipeline.packets import Source
from monitor.worker.starts import Extent, note, start_of

SOURCE = Source("in", 2, "id")
EXTENT = Extent(first=10, fresh=20, end=50)


@pytest.mark.parametrize(
    ("committed", "start"),
    [
        (None, (SOURCE, 20, 0)),
        ((30, note(SOURCE)), (SOURCE, 30, 0)),
        ((5, note(SOURCE)), (SOURCE, 10, 0)),  # judge reports what retention took
        ((30, note(SOURCE._replace(topic_id="old"))), (SOURCE, 20, 0)),
        ((30, note(SOURCE._replace(epoch=3))), (SOURCE._replace(epoch=3), 30, 0)),
        ((57, note(SOURCE)), (SOURCE._replace(epoch=1), 50, 7)),  # the broker has lost offsets that were read
        ((40, ""), (SOURCE, 40, 0)),  # moved with Kafka's own tools
        ((57, ""), (SOURCE, 50, 0)),
    ],
)
def test_where_a_partition_starts(committed, start):
    assert start_of(SOURCE, committed and OffsetAndMetadata(*committed), EXTENT) == start
