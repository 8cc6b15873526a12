"""Where an input partition starts, in the cases that a healthy broker cannot be made to show."""

import pytest
from aiokafka.structs import OffsetAndMetadata

from monitor.pipeline.packets import Origin
from monitor.worker.starts import OffsetRange, commit_metadata, start_of

ORIGIN = Origin("in", 2, "id")
EXTENT = OffsetRange(first=10, fresh=20, end=50)


@pytest.mark.parametrize(
    ("committed", "start"),
    [
        (None, (ORIGIN, 20, 0)),
        ((30, commit_metadata(ORIGIN)), (ORIGIN, 30, 0)),
        ((5, commit_metadata(ORIGIN)), (ORIGIN, 10, 0)),  # judge reports what retention took
        ((30, commit_metadata(ORIGIN._replace(topic_id="old"))), (ORIGIN, 20, 0)),
        ((30, commit_metadata(ORIGIN._replace(epoch=3))), (ORIGIN._replace(epoch=3), 30, 0)),
        (
            (57, commit_metadata(ORIGIN)),
            (ORIGIN._replace(epoch=1), 50, 7),
        ),  # the broker has lost offsets that were read
        ((40, ""), (ORIGIN, 40, 0)),  # moved with Kafka's own tools
        ((57, ""), (ORIGIN, 50, 0)),
    ],
)
def test_where_a_partition_starts(committed, start):
    assert start_of(ORIGIN, committed and OffsetAndMetadata(*committed), EXTENT) == start
