"""Whatever arrives, the parser gives only events that the core can trust, and reads each message on its own."""

import dataclasses

import msgspec
import numpy as np
import pyarrow as pa
import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st

from monitor.core.events import COLUMNS, LARGEST_COUNT, LARGEST_VALUE, Subject
from monitor.core.kinds import Kind
from monitor.events.decoding.joined import Lines, decode_lines
from monitor.events.fields import NATIVE
from monitor.events.limits import LONGEST_NAME
from monitor.events.messages import MessageParser
from monitor.events.native import to_json
from tests.events import test_fields
from tests.events.parsing import batch, mapping, parse, written
from tests.events.test_native import EVERY_FORM

TRICKY = [
    "",
    " ",
    "ok",
    "<1",
    "NOK",
    "reset",
    "7",
    "1.0",
    " 4 ",
    "1e3",
    "+5",
    ".5",
    "nan",
    "-inf",
    "0x10",
    "\0",
    "e\u0301",
]
TIMES = ["2027-01-02", "2027-01-02T08", "2027-01-02T08:00+01", "2027-02-29T00:00:00Z", "2027-01-02 08:00:60"]
scalars = st.one_of(
    st.sampled_from([*TRICKY, *TIMES, None, True, False, 0, 1, 2, 2**53 + 1, 2**63, 10**400, -0.0, 1.8e9, 1e300]),
    st.integers(),
    st.floats(),
    st.text(st.characters(), max_size=8),
    st.from_regex(r"\A[12]\d{3}-[01]\d-[0-3]\d[T ][0-2]\d:[0-6]\d(:[0-6]\d(\.\d{1,10})?)?(Z|[+-][0-2]\d:?[0-6]0)?\Z"),
)
names = st.sampled_from([*NATIVE, "totals", "a", "b"])
anything = st.recursive(
    scalars, lambda x: st.lists(x, max_size=3) | st.dictionaries(names, x, max_size=3), max_leaves=5
)
spoiled = st.builds(
    dict.__or__,
    st.sampled_from(EVERY_FORM + test_fields.NATIVE),
    st.dictionaries(names, scalars | anything, max_size=2),
)
listed = st.builds(lambda m, items: m | {"a": items}, spoiled, st.lists(spoiled, max_size=3))
messages = st.lists(st.one_of(spoiled, spoiled, listed, anything, st.binary(max_size=12)), min_size=1, max_size=8)

MAPPINGS = [
    "",
    "result = 'a[].result'\nvalue = 'a[].value'\nid = ['id', { field = 'a[].part', default = 0 }]\nunwrap = 'b'",
    """
    machine = { first = ['machine', { key = true }, { const = 1 }], pattern = '(.+)' }
    time = { format = '%Y-%m-%d %H:%M', zone = 'Europe/Berlin' }
    good = { first = ['a', 'inspected'] }
    defective = { default = 0 }
    values = ['value', 'defects']
    skip = [{ field = 'b', is = [1, true] }]
    """,
    "subgroup = ['^[ab]', 'value']\nfactors = ['lot', '^de']\nupper_tolerance = 'units'\nminus_tolerance = 'lsl'",
]


def assert_trustworthy(events):
    assert {name: getattr(events, name).dtype for name in COLUMNS} == COLUMNS
    assert len(set(events.subjects)) == len(events.subjects)
    assert (np.diff(events.position) >= 0).all()
    for at, kind, amount, outcome in zip(events.subject, events.kind, events.amount, events.outcome, strict=True):
        subject = Subject.of(events.subjects[at])
        assert subject.machine
        assert all(len(name) <= LONGEST_NAME and not any(c < " " for c in name) for name in subject)
        if kind == Kind.TOTALS:
            assert max(abs(outcome), abs(amount)) <= LARGEST_COUNT
            assert amount % 1 == outcome % 1 == 0
        elif kind == Kind.COUNT:
            assert 0 <= outcome <= amount <= LARGEST_COUNT
            assert amount % 1 == outcome % 1 == 0
        elif kind == Kind.DEFECTS:
            assert (amount > 0, 0 <= outcome <= LARGEST_COUNT, outcome % 1) == (True, True, 0)
        else:
            assert abs(outcome) <= LARGEST_VALUE


@pytest.mark.slow
@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("how", MAPPINGS, ids=["native", "lists", "sources", "groups"])
@settings(max_examples=200)
@given(messages)
def test_a_batch_is_read_as_its_messages_are_one_by_one(how, values):
    parsed = parse(values, how, keys=[b"key"] * len(values))
    assert_trustworthy(parsed.events)
    parser = MessageParser(mapping(how))
    singly = [parser.parse(batch([value], keys=[b"key"])) for value in values]
    assert written(parsed.events) == [event for one in singly for event in written(one.events)]
    assert [(r.at, r.reason) for r in parsed.refused] == [
        (at, r.reason) for at, one in enumerate(singly) for r in one.refused
    ]
    assert all(len(one.events) or one.refused or one.skipped for one in singly)
    assert all(refusal.detail.encode() for refusal in parsed.refused)


PIECES = [
    b"{",
    b"}",
    b"[",
    b"]",
    b",",
    b":",
    b'"',
    b"\\",
    b"\n",
    b" ",
    b'"a":',
    b'"machine":"m","value":1',
    b"\xff",
    b"null",
]
torn = st.lists(st.sampled_from(PIECES), max_size=5).map(lambda pieces: b"{" + b"".join(pieces) + b"}")
WHOLE = b'{"machine":"m","value":1}'


@pytest.mark.slow
@pytest.mark.parametrize("how", MAPPINGS[:2], ids=["native", "lists"])
@settings(max_examples=200)
@given(st.lists(st.one_of(st.sampled_from(EVERY_FORM), spoiled, torn), max_size=5) | messages)
@example([WHOLE + WHOLE, b'{"machine":"m","value":1,"a":[{}', b"{}]}"])
@example([WHOLE + WHOLE, b'{"machine":"m","value":1,"a":"}', b'{"}'])
@example([WHOLE + b"\n" + WHOLE, b""])
@example([WHOLE, None, b'{"machine":\n"m","value":1}'])
def test_values_in_one_buffer_are_read_as_those_in_a_list_are(how, values):
    parser, listed = MessageParser(mapping(how)), batch(values)
    parser.parse(batch([{"machine": "m", "foreign": 1}]))
    expected = parser.parse(listed)  # which also teaches the quick decoder every field
    found = parser.parse(dataclasses.replace(listed, values=pa.array([b"x", *listed.values], pa.binary())[1:]))
    assert (written(found.events), found[1:]) == (written(expected.events), expected[1:])
    assert found.events.position.tolist() == expected.events.position.tolist()


@pytest.mark.parametrize("kind", [pa.binary(), pa.large_binary()])
def test_sound_messages_are_decoded_in_one_call(kind):
    values = pa.array([b"x", b'{"a":1}', b'{"a":\n2}'], kind)[1:]
    assert decode_lines(msgspec.json.Decoder(), Lines(values)) == [{"a": 1}, {"a": 2}]


@settings(max_examples=100)
@given(messages)
def test_events_survive_being_written_and_read_again(values):
    once = to_json(parse(values).events)
    assert to_json(parse(once).events) == once
