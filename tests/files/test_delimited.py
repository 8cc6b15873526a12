import csv
import io

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from monitor.files.errors import FileError, Unsettled
from tests.files.reading import offered, read

PLAIN = "machine,time,inspected,defective\npress-7,2027-01-13 08:00:00,1200,4\n007,2027-01-14 20:30:00,500,0\n"
EVENTS = [
    {"machine": "press-7", "inspected": 1200, "defective": 4, "time": "2027-01-13T08:00:00Z"},
    {"machine": "007", "inspected": 500, "defective": 0, "time": "2027-01-14T20:30:00Z"},
]


def dated(first, second):
    return PLAIN.replace("2027-01-13 08:00:00", first).replace("2027-01-14 20:30:00", second)


SAVED_AS = {
    "plain": PLAIN,
    "semicolons": PLAIN.replace(",", ";"),
    "tabs": PLAIN.replace(",", "\t"),
    "bars": PLAIN.replace(",", "|"),
    "spaces": PLAIN.replace("13 ", "13T").replace("14 ", "14T").replace(",", "   ").replace("\n", "\n "),
    "padded": PLAIN.replace(",", " ,  "),
    "quoted": '"' + PLAIN.replace(",", '","').replace("\n", '"\n"')[:-1],
    "quoted after a space": PLAIN.replace("\n007", '\n "007"'),
    "windows": "\ufeff" + PLAIN.replace("\n", "\r\n"),
    "old mac": PLAIN.replace("\n", "\r"),
    "unicode text": PLAIN.replace(",", "\t").encode("utf-16"),
    "no last line end": PLAIN.rstrip(),
    "empty rows": PLAIN.replace("\n", "\n\n,,,\n  \n"),
    "trailing separator": PLAIN.replace("\n", ",\n"),
    "trailing separator in the header only": PLAIN.replace("\n", ",\n", 1),
    "trailing separator in the rows only": PLAIN.replace("4\n", "4,\n").replace("0\n", "0,\n"),
    "instrument lines": 'sep=,\nGauge "X; 3\nMachine,all\n\n' + PLAIN,
    "titles with units": PLAIN.replace("machine,time,inspected", 'MACHINE ,Time (UTC),"Inspected\n[pcs]"'),
    "counts with a point": PLAIN.replace("4\n", "4.0\n").replace("500", "5e2"),
    "grouped digits": PLAIN.replace("1200", "1\u202f200"),
    "a row of totals": PLAIN + "Total,,1700,4\n",
    "day first": dated("13/01/2027 08:00", "14/01/2027 20:30:00"),
    "month first": dated("1/13/2027 8:00:00 AM", "1/14/2027 8:30:00 PM"),
    "dots": dated("13.01.27 08:00", "14.01.27 20:30"),
    "month names": dated("13 Jan 2027 08:00", "14 Jan 2027 20:30"),
    "date and time apart": dated("2027-01-13,08:00:00", "2027-01-14,20:30:00").replace("time", "Date,Time"),
}


@pytest.mark.parametrize("form", SAVED_AS)
def test_as_people_save_it(save, form):
    found = read(save(SAVED_AS[form]))
    assert (found.events, found.refused) == (EVENTS, {})


def test_what_was_worked_out_is_said(save):
    notes = read(save("Export\n" + SAVED_AS["day first"] + "Total,,1700,4\n")).notes
    assert [note.split()[:2] for note in notes] == [["the", "header"], ["line", "5"], ["times", "are"]]


@pytest.mark.parametrize("blocks", ["whole", "small"])
def test_bad_rows_are_reported_by_line_and_cost_no_other_row(save, request, blocks):
    if blocks == "small":
        request.getfixturevalue("small_blocks")
    rows = ["title", "machine,inspected,defective,note", 'm,3,0,"two\nlines"', "", "m,6,,blank", "m,7"]
    rows += ["m,8,1,2,long", 'm,9,0,"never closed', "m,10,0,", 'm,11,0,5" pipe', 'm,12,0,"a" b', ",,,x", "m,14,0,"]
    found = read(save("\n".join(rows)))
    assert found.lines == [event["inspected"] for event in found.events] == [3, 10, 11, 12, 14]
    assert found.refused == {6: "missing_field", 7: "bad_row", 8: "bad_row", 9: "bad_row", 13: "missing_field"}


@settings(max_examples=60, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(st.lists(st.text('a ,;"\n', max_size=40), min_size=1, max_size=12), st.sampled_from(",;\t"))
def test_line_numbers_hold_whatever_a_note_holds(save, small_blocks, notes, separator):
    text = io.StringIO()
    writer = csv.writer(text, delimiter=separator, lineterminator="\n")
    writer.writerow(["machine", "note", "value"])
    lines = []
    for note in notes:
        lines.append(text.getvalue().count("\n") + 1)
        writer.writerow(["m", note, lines[-1]])
    found = read(save(text.getvalue()))
    assert (found.lines, [event["value"] for event in found.events], found.refused) == (lines, lines, {})


@settings(max_examples=150, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(st.lists(st.sampled_from([*PLAIN.encode().split(b","), *(bytes([c]) for c in b',,,;"\n\n\r\0\xff .1')])))
def test_no_text_makes_the_reader_crash(save, small_blocks, pieces):
    try:
        found = read(save(PLAIN.encode() + b"".join(pieces)))
    except FileError as error:
        assert "export.csv" in str(error)
    else:
        assert found.events[:2] == EVENTS


def test_an_overlong_line_is_one_bad_row(save, small_blocks):
    found = read(save("machine,value\n" + "m" * 500_000 + ",1\nm,2\n"), "largest_message = 200_000")
    assert (found.lines, found.refused) == ([3], {2: "bad_row"})


def test_a_row_of_a_million_fields_is_one_bad_row_and_such_a_header_is_refused(save):
    found = read(save("machine,value\nm,1" + "," * 10**6 + "x\nm,2\n"))
    assert (found.lines, found.refused) == ([3], {2: "bad_row"})
    with pytest.raises(FileError, match="16,384 columns"):
        read(save("machine,value" + ",x" * 20_000 + "\nm,1\n"))


def test_a_line_cut_at_the_limit_is_never_read_as_a_number(save, small_blocks):
    found = read(save("machine,value\nm," + "0" * 500 + "1\nm,2\n"), "largest_message = 100")
    assert (found.lines, list(found.refused)) == ([3], [2])


def test_another_encoding_is_asked_for_and_not_guessed(save):
    path = save("machine,result,note\nS\xe4ge,ok,\npress,ok,gr\xfcn\n".encode("cp1252"))
    found = read(path)
    assert (found.lines, found.refused) == ([3], {2: "bad_name"})
    assert 'encoding = "cp1252"' in found.details
    assert read(path, "file.encoding = 'cp1252'").events[0]["machine"] == "S\xe4ge"


def test_wide_rows(save):
    text = "machine;Dia. (mm);Length\nm;1,5;2\nm;;3\nm;x;4\n"
    named = read(save(text), "values = { dia = 'Dia. (mm)', length = 'length' }")
    native = read(save(text.replace("Dia. (mm);Length", "values.dia;values.length")))
    readings = [(event["characteristic"], event["value"]) for event in named.events]
    assert readings == [("dia", 1.5), ("length", 2), ("length", 3), ("length", 4)]
    assert (named.lines, named.refused) == ([2, 2, 3, 4], {4: "bad_value"})
    assert native == named


def test_columns_stand_in_for_the_topic_the_key_and_headers(save):
    how = "machine = { topic = true, pattern = 'a.(.*)' }\npart = { key = true }\nlot = { header = 'x.lot' }"
    found = read(save("topic,key,x.lot,result\na.m,p,l,ok\n"), how)
    assert found.events == [{"machine": "m", "result": "pass", "part": "p", "lot": "l"}]


def test_a_blank_amount_is_not_one_unit(save):
    assert read(save("machine,defects,units\nm,3,\nm,3,2\n")).refused == {2: "missing_field"}


def test_the_stated_separator_and_header_line(save):
    found = read(save("machine:value\nskipped:1\nmachine:value\nm:2\n"), "file = { separator = ':', header_line = 3 }")
    assert (found.events, found.lines) == ([{"machine": "m", "value": 2}], [4])


@pytest.mark.parametrize(
    ("text", "how", "said"),
    [
        ("Station,OK?\na,ok\n", "", ['"Station", "OK?"', 'machine = "COLUMN"', 'result = "COLUMN"']),
        ("machine,result\na,ok\n", "time = 'stamp'", ["no column `stamp`"]),
        ("machine,result\na,ok\n", "only = [{ field = 'op', is = 'c' }]", ["no column `op`"]),
        ("machine,inspected\na,5\n", "", ["no column `defective`"]),
        ("machine,Value,VALUE\na,1,2\n", "", ["2 (Value) and 3 (VALUE)"]),
        ("machine,result\na,ok\n", "file.header_line = 9", ["no column"]),
    ],
)
def test_missing_and_doubled_columns(save, text, how, said):
    with pytest.raises(Unsettled) as error:
        read(save(text), how)
    assert [words for words in said if words not in str(error.value)] == []


@pytest.mark.parametrize(
    ("column", "cells", "key", "readings"),
    [
        ("result", ["1", "0"], "result", ["fail", "pass"]),
        ("result", ["TRUE", "FALSE"], "result", ["fail", "pass"]),
        ("result", ["N", "Y"], "result", ["pass", "fail"]),
        ("value", ["74,030", "74,002"], "value", [74.03, 74030]),
        ("value", ["1.234", "999,5"], "value", [1.234, 1234]),
        ("defects", ["1.000", "4"], "defects", [1000, 1]),
        ("time", ["01/02/2027", "03/02/2027"], "time", ["2027-02-01T00:00:00Z", "2027-01-02T00:00:00Z"]),
        ("time", ["01/02/2027", "13/02/2027", "02/14/2027"], "time", ["2027-02-01T00:00:00Z", "2027-01-02T00:00:00Z"]),
        ("time", ["46389.5"], "time", ["2027-01-02T12:00:00Z"]),
    ],
)
def test_what_is_ambiguous_is_asked_and_the_printed_lines_settle_it(save, column, cells, key, readings):
    more = (";value", ";1") if column == "time" else ("", "")
    path = save(f"machine;{column}{more[0]}\n" + "".join(f"m;{cell}{more[1]}\n" for cell in cells))
    with pytest.raises(Unsettled, match=f"`{column}`") as error:
        read(path)
    assert [read(path, line).events[0][key] for line in offered(error)] == readings


@pytest.mark.parametrize(
    ("cells", "values", "refused"),
    [
        (["74,030", "74,03"], [74.03, 74.03], []),
        (["1.234,5", "1.234", "-0,123"], [1234.5, 1234, -0.123], []),
        (["1,234.5", "1,234", "0.5"], [1234.5, 1234, 0.5], []),
        (["74.030", "74.002"], [74.03, 74.002], []),
        (["74.03", "74,030", "74,5", "74.1"], [74.03, 74.1], [3, 4]),
        (["74,03", "74.5", "74,1", "1,5E-3"], [74.03, 74.1, 0.0015], [3]),
    ],
)
def test_the_decimal_mark_that_the_file_proves(save, cells, values, refused):
    found = read(save("value\n" + "\n".join(cells)), "machine = { const = 'm' }")
    assert ([event["value"] for event in found.events], list(found.refused)) == (values, refused)


def test_three_decimals_between_semicolons_are_pointed_out(save):
    assert [len(read(save(f"machine{s}value\nm{s}74.030\n")).notes) for s in ",;"] == [0, 1]


def test_a_time_column_of_another_name_is_pointed_out(save):
    [note] = read(save("machine,value,Timestamp\nm,1,2027-01-02\n")).notes
    assert note.endswith('time = "Timestamp"')


def test_a_doubtful_number_far_down_the_file_is_still_asked_about(save, small_blocks):
    with pytest.raises(Unsettled, match="line 102"):
        read(save("machine;defects\n" + "m;999\n" * 100 + "m;1.000\n"))
