"""Taking messages out of record batches, where a broker cannot easily be made to send the odd cases."""

import time

from aiokafka.record.default_records import DefaultRecordBatch, DefaultRecordBatchBuilder

from monitor.worker.fetched import Fetched


def batch(offsets, timestamp=1000, name="name"):
    builder = DefaultRecordBatchBuilder(2, 0, 0, -1, -1, -1, 1 << 20)
    for offset in offsets:
        builder.append(offset, timestamp, b"key", b"%d" % offset, [(name if offset == 1 else "name", b"")])
    return DefaultRecordBatch(bytes(builder.build()).replace(b"BAD!", b"\xff\xfe\xfd\xfc"))


def test_it_starts_within_a_batch_and_minds_holes():
    run = Fetched(2, 9, [batch([0, 1, 3, 8])]).unpack()
    assert (run.offsets.tolist(), run.values, [each.key for each in run.messages]) == (
        [3, 8],
        [b"3", b"8"],
        [b"key"] * 2,
    )
    assert run.timestamps.tolist() == [1_000_000] * 2 and list(run.messages[0].headers) == [("name", b"")]


def test_a_timestamp_that_is_missing_or_no_date_becomes_the_present():
    for timestamp in -1, 2**62:
        before = time.time() - 1
        (stamp,) = Fetched(0, 1, [batch([0], timestamp)]).unpack().timestamps
        assert before <= stamp / 1e6 <= time.time()


def test_a_batch_that_cannot_be_unpacked_yields_a_note_for_each_offset():
    run = Fetched(0, 3, [batch([0, 1, 2], name="BAD!")]).unpack()
    assert run.offsets.tolist() == [0, 1, 2] and run.values[0] == b"0"
    assert all(b"cannot be unpacked" in value for value in run.values[1:])


def test_large_messages_are_unpacked_a_few_at_a_time_and_none_is_lost():
    builder = DefaultRecordBatchBuilder(2, 1, 0, -1, -1, -1, 1 << 30)  # gzip
    for offset in range(100):
        builder.append(offset, 1000, None, b" " * 100_000, [])
    piece, runs = Fetched(3, 101, [DefaultRecordBatch(bytes(builder.build()))]), []
    while piece.start < piece.end:
        runs.append(piece.unpack(max_bytes=1_000_000).offsets.tolist())
    assert max(map(len, runs)) <= 11 and [offset for run in runs for offset in run] == list(range(3, 100))
