import json

import msgspec
import pytest

from monitor.pipeline.packets import MAGIC, PipelineError, Retire, Span, encode
from tests.pipeline.parts import NOW, ORIGIN, configured, feed, packets, part, route


def test_a_repeat_that_is_cut_differently_loses_only_what_came_before():
    judge = configured()
    assert feed(judge, packets(route([part()] * 5))).applied == 5
    assert feed(judge, packets(route([part()] * 6, start=2))).applied == 3
    assert feed(judge, packets(route([part()] * 4))).applied == 0
    assert judge.watermarks == {ORIGIN: 8}


def test_a_gap_is_reported_once_and_stops_nothing():
    judge, late = configured(), packets(route([part()], start=9))
    outcome = feed(judge, [*packets(route([part()] * 2)), *late, *late])
    assert outcome.gaps == [Span(ORIGIN, 2, 9)] and outcome.applied == 3


@pytest.mark.parametrize("change", [{"topic_id": "new"}, {"epoch": 1}])
def test_offsets_that_are_handed_out_again_are_a_new_source(change):
    records = [*packets(route([part()] * 3)), *packets(route([part()] * 2, origin=ORIGIN._replace(**change)))]
    assert feed(configured(), records).applied == 5


def test_an_event_with_no_profile_is_invalid_with_its_origin():
    (invalid,) = feed(configured(), packets(route([part(), part("other", "fail")], start=6))).invalid
    record = json.loads(msgspec.json.encode(invalid))
    assert (record["reason"], record["offset"], record["event"]["machine"]) == ("no_profile", 7, "other")


def test_retirement_is_a_record_of_the_log():
    judge, hour = configured(), 3600 * 10**6
    assert not feed(judge, [*packets(route([part()])), encode(Retire(NOW + hour - 1))]).decisions
    assert [each.kind for each in feed(judge, [encode(Retire(NOW + hour + 1))]).decisions] == ["retired"]


def test_it_knows_whether_all_input_up_to_a_point_is_in():
    judge = configured()
    feed(judge, packets(route([part()] * 3)))
    assert judge.has_reached({ORIGIN: 3})
    assert not judge.has_reached({ORIGIN: 4}) and not judge.has_reached({ORIGIN: 3, ORIGIN._replace(partition=1): 0})


def test_a_strangers_record_is_skipped_but_a_later_format_is_not():
    assert feed(configured(), [b"hello", None, b""]).foreign == 3
    with pytest.raises(PipelineError, match="upgrade"):
        feed(configured(), [MAGIC + b"\x63\x00..."])
