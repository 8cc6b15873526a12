"""Arrow's reading of a large batch must give exactly what msgspec's gives. The quick way is checked to have run."""

import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from monitor.events.decoding import columnar
from monitor.events.messages import MessageParser
from tests.events.parsing import batch, mapping, reasons, written

SIZE = columnar.FEWEST_LINES + 20
NESTED = 'machine = "head.station"\nvalue = "body.reading"\ntime = "head.at"'


def usual(n):
    factors = {"cavity": n % 4, "resin": "R-1"}
    other = {"tags": ["a"], "size": 0.5, "none": None}
    own = {"machine": f"m{n % 3}", "id": n, "value": n / 8, "lot": None, "time": "2027-01-04T06:00:00Z"}
    return own | {"factors": factors, "other": other, "head": {"station": n % 2, "at": None}, "body": {"reading": n}}


def parsed(values, how="", quickly=True):
    """What the messages give, and whether Arrow read them."""
    parser = MessageParser(mapping(how))
    if not quickly:
        parser._values._columns = None
    was_quick = isinstance(parser._values.decode(batch(values).values), columnar.ColumnDocuments)
    found = parser.parse(batch(values))
    return (written(found.events), found.events.position.tolist(), found.refused, found.skipped), was_quick


def among_usual(*odd):
    return [*map(usual, range(SIZE // 2)), *odd, *map(usual, range(SIZE // 2, SIZE))]


@pytest.mark.parametrize("how", ["", NESTED], ids=["native", "nested"])
@pytest.mark.parametrize(
    "odd",
    [
        [],
        [None, b"", b'{"machine":"m","val', b"\xff"],
        [{"machine": "m", "action": "reset", "reason": "a new field"}, {"machine": "m", "result": "maybe"}, {}],
        [b'{"machine":"m","value":-0.0}\n', b'{"value":1e3,\n"machine":"\\u00e9\\ud83d\\ude00"}'],
        [{"machine": "m", "value": 1, "id": 2.5, "factors": {"tool": True}}, {"machine": "m", "factors": None}],
    ],
    ids=["clean", "junk", "new fields", "spellings", "wider types"],
)
def test_ordinary_batches_are_read_as_columns(how, odd):
    found, was_quick = parsed(among_usual(*odd), how)
    assert was_quick and len(found[0]) >= SIZE
    assert found == parsed(among_usual(*odd), how, quickly=False)[0]


WHOLE = b'{"machine":"m","value":1}'
TRAPS = [
    [b'{"machine":"m","value":NaN}'],
    [b'{"machine":"m","value":1,"other":{"size":Infinity}}'],
    [b'{"machine":"m","value":1,"id":2.5}', b'{"machine":"m","value":1,"id":9007199254740993}'],
    [b'{"machine":"m","value":1,"id":2.5}', b'{"machine":"m","value":1,"id":-0}'],
    [b'{"machine":"m","value":1,"id":18446744073709551615}'],
    [b'{"machine":"m\xff","value":1}'],
    [b'{"machine":"m","value":1,"other":{"tags":["\xc0\x80"]}}'],
    [b'{"machine":"\\udc00","value":1}'],
    [b'{"machine":"m","value":1,"value":2}'],
    [b'{"machine":"m","value":1,"values":null}', b'{"machine":"m","values":"7"}'],
    [b'{"machine":"m","values":{"b":1,"a":2}}', b'{"machine":"m","values":{"a":1,"b":2}}'],
    [b'{"machine":"m","value":1,"factors":"cavity 3"}'],
    [b'{"machine":{"a":1},"value":1}'],
    [WHOLE + WHOLE + WHOLE, WHOLE + b"\0}", WHOLE],
    [WHOLE + WHOLE, b'{"machine":"m","value":1,"other":{"tags":[{}', b"{}]}}"],
    [WHOLE + WHOLE, b'{"machine":"m","value":1,"lot":"}', b'{"}'],
    [WHOLE + b"}"],
    [b"\xef\xbb\xbf" + WHOLE],
    [b'{"machine":"m","value":1,"other":' + b"[" * 50_000 + b"]" * 50_000 + b"}"],
    [json.dumps({"machine": "m", "value": 1} | dict.fromkeys(map(str, range(500)), 0)).encode()],
]


@pytest.mark.parametrize("odd", TRAPS, ids=range(len(TRAPS)))
def test_what_arrow_would_read_otherwise_is_left_to_msgspec(odd):
    for values in (among_usual(*odd), [*odd, *among_usual()], [*among_usual(), *odd]):
        assert parsed(values)[0] == parsed(values, quickly=False)[0]


TOKENS = [*(bytes([one]) for one in b'{}[],:"\\ \n\t\x00\xff-+.eE019'), b"null", b"true", b"nul", b"\\u", b'"lot":']


@st.composite
def spoiled(draw):
    text = json.dumps(usual(draw(st.integers(0, 9))), separators=(",", ":")).encode()
    at = draw(st.integers(1, len(text) - 1))
    put = b"".join(draw(st.lists(st.sampled_from(TOKENS), max_size=2)))
    return text[:at] + put + text[at + draw(st.integers(0, 4)) :]


@settings(max_examples=60)
@given(st.lists(spoiled(), min_size=1, max_size=2), st.sampled_from(["", NESTED]))
def test_no_spoiled_message_is_read_differently(odd, how):
    assert parsed(among_usual(*odd), how)[0] == parsed(among_usual(*odd), how, quickly=False)[0]


def test_it_goes_back_to_columns_after_a_producer_has_changed_a_type():
    parser = MessageParser(mapping())
    numbers, texts = (batch([{"machine": name, "value": 1}] * SIZE) for name in (7, "seven"))
    for messages in (numbers, texts, numbers):
        assert isinstance(parser._values.decode(messages.values), columnar.ColumnDocuments)
        assert reasons(parser.parse(messages)) == {}
