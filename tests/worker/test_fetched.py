"""Taking messages out of record batches, against aiokafka's reader and in cases that no broker would send."""

import struct
import time

import pytest
from aiokafka import TopicPartition
from aiokafka.errors import CorruptRecordException
from aiokafka.record.default_records import DefaultRecordBatch, DefaultRecordBatchBuilder
from aiokafka.record.legacy_records import LegacyRecordBatchBuilder
from hypothesis import given
from hypothesis import strategies as st

from monitor.pipeline import records
from monitor.worker.driver import fetching
from monitor.worker.fetched import Fetched

CONTENT = st.none() | st.binary(max_size=200)
HEADERS = st.lists(st.tuples(st.sampled_from(["", "a", "ab", "größe"]), CONTENT), max_size=3)
MESSAGES = st.lists(st.tuples(st.integers(0, 2**42), CONTENT, CONTENT, HEADERS), min_size=1, max_size=5)


def batch(messages, base=0, step=1, compression=0):
    """Each message is a timestamp, a key, a value and headers."""
    builder = DefaultRecordBatchBuilder(2, compression, 0, -1, -1, -1, 1 << 30)
    for number, message in enumerate(messages):
        builder.append(number * step, *message)
    return struct.pack(">q", base) + builder.build()[8:]


def numbered(count, base=0, timestamp=1000, **options):
    return batch([(timestamp, b"key", b"%d" % (base + n), []) for n in range(count)], base, **options)


def from_a_fetch(data):
    reader = fetching.WholeBatches(TopicPartition("in", 0), fetching.Records(data), [], 0, None, None, True, 1)
    return next(reader)


@given(st.lists(st.tuples(MESSAGES, st.integers(1, 3), st.integers(0, 4)), min_size=1, max_size=4), st.integers(1, 999))
def test_it_reads_what_aiokafka_reads_in_steps_of_any_size(batches, max_bytes):
    built = [batch(messages, 100 * n, step, compression) for n, (messages, step, compression) in enumerate(batches)]
    expected = [each for data in built for each in DefaultRecordBatch(data)]
    piece, found, named = from_a_fetch(b"".join(built) + built[0][:30]), [], []  # a fetch may end amid a batch
    while piece.start < piece.end:
        run = piece.unpack(max_bytes)
        found += zip(run.offsets.tolist(), (run.timestamps // 1000).tolist(), run.messages(), strict=True)
        named += records.headers(run.records, {"a", "größe"}).values()
    assert found == [(each.offset, each.timestamp, (each.key, each.value, list(each.headers))) for each in expected]
    wanted = ([header for header in each.headers if header[0] in ("a", "größe")] for each in expected)
    assert named == list(filter(None, wanted))


@given(MESSAGES, st.lists(st.tuples(st.integers(0, 999), st.integers(0, 255)), min_size=1, max_size=3))
def test_a_damaged_batch_gives_one_message_an_offset_and_spoils_no_other(messages, changes):
    damaged = bytearray(batch(messages, 2))
    for at, byte in changes:
        damaged[records.BATCH_HEADER + at % (len(damaged) - records.BATCH_HEADER)] = byte
    run = Fetched.of(0, 12, numbered(2) + damaged + numbered(2, 10)).unpack()
    values = [each.value for each in run.messages()]
    assert values[:2] + values[-2:] == [b"0", b"1", b"10", b"11"]
    assert run.offsets.tolist() == sorted(set(run.offsets.tolist())) and len(run) == 4 + len(messages)


def test_a_batch_that_cannot_be_unpacked_yields_a_note_for_each_offset():
    run = Fetched.of(0, 300, numbered(300, compression=1)[:-9] + bytes(9)).unpack()
    assert run.offsets.tolist() == list(range(300))
    assert all(b"cannot be unpacked" in each.value for each in run.messages())


def test_a_wrong_checksum_is_an_error():
    with pytest.raises(CorruptRecordException):
        from_a_fetch(numbered(3).replace(b"key", b"kez"))


def test_it_starts_within_a_batch_and_minds_holes():
    run = Fetched.of(2, 9, numbered(3, step=4)).unpack()
    assert (run.offsets.tolist(), run.values().to_pylist()) == ([4, 8], [b"1", b"2"])


def test_a_timestamp_that_is_missing_or_no_date_becomes_the_present():
    for timestamp in -1, 2**62:
        before = time.time() - 1
        (stamp,) = Fetched.of(0, 1, numbered(1, timestamp=timestamp)).unpack().timestamps
        assert before <= stamp / 1e6 <= time.time()


def test_the_brokers_own_timestamp_holds_for_a_whole_batch():
    data = bytearray(batch([(1000, None, b"", []), (3000, None, b"", [])]))
    data[22] |= records.LOG_APPEND_TIME
    assert Fetched.of(0, 2, bytes(data)).unpack().timestamps.tolist() == [3_000_000] * 2


def test_the_message_format_before_kafka_0_11_is_read():
    builder = LegacyRecordBatchBuilder(1, 0, 1 << 20)
    for offset in range(2):
        builder.append(offset, 1000, b"key", b"%d" % offset)
    run = from_a_fetch(bytes(builder.build())).unpack()
    assert (run.offsets.tolist(), run.values().to_pylist()) == ([0, 1], [b"0", b"1"])


def test_large_messages_are_unpacked_a_few_at_a_time_and_none_is_lost():
    piece = Fetched.of(3, 101, batch([(1000, None, b" " * 100_000, [])] * 100, compression=1))
    runs = []
    while piece.start < piece.end:
        runs.append(piece.unpack(max_bytes=1_000_000).offsets.tolist())
    assert max(map(len, runs)) <= 11 and [offset for run in runs for offset in run] == list(range(3, 100))
