import json
import zlib

import msgspec
import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from monitor.broker.settings import Kafka
from monitor.core.events import NO_TIME, Subject
from monitor.events.codecs import RegistryUnavailable
from monitor.pipeline import packing
from monitor.pipeline import route as routing
from monitor.pipeline.columns import MIN_NARROWED, narrow, widen
from monitor.pipeline.invalid import KEPT_BYTES
from monitor.pipeline.merge import FETCH_TIMEOUT
from monitor.pipeline.packets import SPLIT_BYTES, Origin, Span, decode
from monitor.pipeline.packing import shards_of
from monitor.pipeline.parsing import Routed
from tests.pipeline.parts import (
    ARRAYS,
    NOW,
    ORIGIN,
    Piece,
    configured,
    feed,
    machines,
    make_router,
    packets,
    part,
    piece,
    route,
    with_rounds_of,
)

OTHER = Origin("in", 1, "id")
NAMES = st.text(st.characters(exclude_categories=["Cc", "Cs"]), min_size=1)


def sample(numbers):
    return st.lists(numbers, min_size=1, max_size=3).map(lambda few: few * MIN_NARROWED)


@given(sample(st.one_of(st.integers(NO_TIME, 2**63 - 1), st.integers(-300, 300), st.integers(2**60, 2**60 + 70_000))))
def test_integers_come_back_as_they_were(numbers):
    assert widen(narrow(np.array(numbers, np.int64)), np.int64, len(numbers)).tolist() == numbers


@given(sample(st.one_of(st.floats(), st.sampled_from([0.0, -0.0, 1.0, 255.0, 256.0, 2.0**32 - 1, 2.0**32, -1.0]))))
def test_floats_come_back_bit_for_bit(numbers):
    column = np.array(numbers)
    assert widen(narrow(column), np.float64, len(numbers)).tobytes() == column.tobytes()


@given(st.lists(st.tuples(NAMES, st.sampled_from(["", "bore"])), min_size=1), st.integers(1, 256))
def test_a_shard_depends_on_the_machine_alone(subjects, shards):
    keys = [Subject(*subject).key for subject in subjects]
    assert shards_of(keys, shards).tolist() == [zlib.crc32(machine.encode()) % shards for machine, _ in subjects]


def test_a_packet_takes_a_small_part_of_the_input():
    values = [part(f"m{n % 100}", time=f"2027-01-01T00:00:{n % 60:02}Z") for n in range(5000)]
    assert len(packets(route(values))[0]) < sum(map(len, values)) / 7


def arrays(size, each):
    noise = np.random.default_rng(0)
    events = [{"machine": "m", "inspected": 5, "defective": 0, "id": noise.bytes(95).hex()} for _ in range(size)]
    return [json.dumps(events[at : at + each]).encode() for at in range(0, size, each)]


def test_large_packets_are_cut_between_messages():
    routed = route(arrays(30_000, 7), parser=ARRAYS)
    assert len(routed.waves) > 2 and max(map(len, packets(routed))) <= SPLIT_BYTES + 5
    outcome = feed(configured(), packets(routed))
    assert outcome.applied == 30_000 and not outcome.gaps


def test_a_message_that_no_packet_can_hold_is_invalid(monkeypatch):
    monkeypatch.setattr(packing, "SPLIT_BYTES", 1000)
    monkeypatch.setattr(packing, "MAX_PACKET_BYTES", 5000)
    routed = route([*arrays(1, 1), *arrays(50, 50), *arrays(3, 3)], parser=ARRAYS)
    assert [(each.reason, each.offset, each.count) for each in routed.invalid] == [("too_large", 1, 50)]
    assert len(machines(routed)) == 4 and not feed(configured(), packets(routed)).gaps


def test_idle_shards_are_left_alone_until_a_commit():
    router = make_router({ORIGIN: 10}, shards=4)
    assert [decode(data).spans for data in router.introduce(NOW, {ORIGIN: 10}).values()] == [[Span(ORIGIN, 10, 10)]] * 4
    router.pace.finish(NOW)
    router.buffers[0].offer([piece([part()], 10)], 11)
    (wave,) = router.route(NOW).waves
    rest, offsets = router.flush(NOW), router.positions()
    assert len(wave) == 1 and rest.keys() == {0, 1, 2, 3} - wave.keys() and offsets == {ORIGIN: 11}
    assert router.flush(NOW) == {}


def test_partitions_are_merged_by_timestamp_across_fetches():
    router = make_router({ORIGIN: 0, OTHER: 0})
    sparse, dense = router.buffers
    sparse.offer([piece([part("m10"), part("m40")], stamps=[10, 40])], 2)
    dense.offer([piece([part("m5"), part("m20")], stamps=[5, 20])], 4)
    assert machines(router.route(NOW)) == ["m5", "m10"]  # more may come with the timestamp 20
    assert machines(router.route(NOW)) == ["m20"]
    assert router.positions() == {ORIGIN: 1, OTHER: 2}
    assert machines(router.route(NOW)) == []
    dense.offer([piece([part("m30"), part("m50")], 2, [30, 50])], 4)
    assert machines(router.route(NOW)) == ["m30", "m40", "m50"]


def test_a_partition_that_does_not_deliver_holds_the_rest_up_for_a_while_only():
    router = make_router({ORIGIN: 0, OTHER: 0})
    router.buffers[0].offer([piece([part()])], 1)
    assert machines(router.route(NOW)) == []
    assert machines(router.route(NOW + FETCH_TIMEOUT)) == ["m"]


def test_timestamps_never_reorder_a_partition_and_received_is_the_time_of_routing():
    router = make_router({ORIGIN: 0})
    router.buffers[0].offer([piece([part("m1"), part("m2"), part("m3")], stamps=[NOW * 2, 7, 5])], 3)
    routed = router.route(NOW)
    assert machines(routed) == ["m1", "m2", "m3"]
    assert decode(packets(routed)[0]).events.received.tolist() == [NOW] * 3


def test_a_backlog_is_unpacked_a_round_at_a_time():
    router = with_rounds_of(make_router({ORIGIN: 0}), 20 * len(part()))
    for start in 0, 50:
        router.buffers[0].offer([piece([part()] * 10, at) for at in range(start, start + 50, 10)], 1000)
    rounds = [(router.route(NOW).messages, router.buffers[0].full) for _ in range(5)]
    assert rounds == [(20, True), (20, True), (20, False), (20, False), (20, False)]


def test_invalid_messages_keep_their_bytes_and_origin_within_kafkas_limit():
    routed = route([b"junk", part(), b"\xff\xfe", None, b"\x01" * 2_000_000], start=40)
    wire = [msgspec.json.encode(each) for each in routed.invalid]
    text, binary, empty, huge = map(json.loads, wire)
    assert (text["value"], text["topic"], text["partition"], text["offset"]) == ("junk", "in", 0, 40)
    assert (binary["value_base64"], binary["offset"], empty["reason"]) == ("//4=", 42, "no_value")
    assert (len(huge["value"]), huge["size"]) == (KEPT_BYTES, 2_000_000) and len(wire[-1]) < 1_000_000
    assert machines(routed) == ["m"]


def test_an_invalid_record_keeps_the_key_the_headers_and_the_timestamp():
    router = make_router({ORIGIN: 0})
    router.buffers[0].offer([Piece(0, 1, [(0, 7_000, b"junk", b"press-7", (("unit", b"mm"), ("none", None)))])], 1)
    record = json.loads(msgspec.json.encode(*router.route(NOW).invalid))
    assert (record["key"], record["headers"], record["timestamp"]) == ("press-7", [["unit", "bW0="], ["none", None]], 7)


def test_extras_of_every_type_come_back_as_they_were():
    sent = {"machine": "m", "value": "<0.5", "usl": 2.5, "lot": "L", "lot_size": 40, "factors": {"cavity": 3}}
    events = decode(packets(route([json.dumps(sent).encode(), part()]))[0]).events
    expected = {"below": True, "usl": 2.5, "lot": "L", "lot_size": 40, "factor:cavity": "3"}
    assert {name: values.tolist() for name, values in events.extras.items()} == {
        name: [value, None] for name, value in expected.items()
    }


def test_only_the_actions_topic_can_sign_as_a_person_and_it_is_read_as_native_json():
    action = b'{"machine":"m","action":"reset","by":"shift lead"}'
    signed = decode(packets(route([action], origin=Origin(Kafka().actions, 0, "id"), parser=ARRAYS))[0]).events
    assert signed.extra("by", 0) == "shift lead" and "by" not in decode(packets(route([action]))[0]).events.extras


def test_a_topic_that_only_a_pattern_names_gives_no_monitors_output():
    outcome = feed(configured(), packets(routed := route([part(result="fail")] * 20 + [part("other"), b"junk"])))
    outputs = [*map(msgspec.json.encode, outcome.decisions + outcome.invalid + routed.invalid), *packets(routed)]
    again = route([*outputs, part("m1"), b"junk"], origin=Origin("matched", 0, "id"))
    assert outcome.decisions and again.skipped == len(outputs) and machines(again) == ["m1"]
    assert [each.offset for each in again.invalid] == [len(outputs) + 1]


def test_a_pattern_leaves_out_the_topics_of_every_monitor():
    others = [f"plant.other.{name}" for name in ("packets", "snapshots", "decisions", "invalid", "history", "actions")]
    kafka = Kafka(topics=("^plant",), group="plant.ours")
    assert kafka.inputs_among([*others, *kafka.own_topics, "plant.line.history"]) == ["plant.line.history"]


def test_messages_with_many_events_make_smaller_rounds():
    router, message = make_router({ORIGIN: 0}), json.dumps({"machine": "m", "values": dict.fromkeys("abcdefghij", 1)})
    router.buffers[0].offer([piece([message.encode()] * 500, start) for start in range(0, 30_000, 500)], 30_000)
    rounds = [router.route(NOW).messages for _ in range(3)]
    assert 5000 < max(rounds) <= routing.ROUND_EVENTS // 10 + 500


def test_nothing_is_routed_or_lost_while_the_schema_registry_is_away(monkeypatch):
    def away(messages):
        raise RegistryUnavailable("no answer")

    router = make_router({ORIGIN: 0})
    router.buffers[0].offer([piece([part(), b"junk"])], 2)
    with monkeypatch.context() as patch:
        patch.setattr(router.parser, "parse", away)
        assert router.route(NOW) == Routed(unavailable="no answer")
    assert router.positions() == {ORIGIN: 0} and router.flush(NOW) == {}
    routed = router.route(NOW)
    assert machines(routed) == ["m"] and len(routed.invalid) == 1
