"""JSON Lines, Parquet and workbooks; compression; damage."""

import bz2
import datetime
import decimal
import gzip
import io
import json
import lzma
import zipfile

import openpyxl
import pyarrow as pa
import pyarrow.parquet
import pytest

from monitor.files.errors import FileError, Unsettled
from monitor.files.read import read_events
from tests.events.parsing import mapping
from tests.events.test_native import EVERY_FORM
from tests.files.reading import offered, read

AT_EIGHT = datetime.datetime(2027, 1, 2, 8)
ROWS = [{"machine": "m", "value": at + 0.125, "time": "2027-01-02T08:00:00Z"} for at in range(1, 200)]


def as_json(rows):
    return "".join(json.dumps(row) + "\n" for row in rows).encode()


def as_csv(rows):
    names = list(dict.fromkeys(name for row in rows for name in row))
    return "\n".join(",".join(str(row.get(n, "")) for n in names) for row in [{n: n for n in names}, *rows]).encode()


def as_parquet(rows):
    sink = io.BytesIO()
    pyarrow.parquet.write_table(rows if isinstance(rows, pa.Table) else pa.Table.from_pylist(rows), sink, 50)
    return sink.getvalue()


def workbook(merged=(), **sheets):
    book, sink = openpyxl.Workbook(), io.BytesIO()
    for name, rows in sheets.items():
        sheet = book.create_sheet(name)
        for row in rows:
            sheet.append(row)
        for cells in merged:
            sheet.merge_cells(cells)
    book.save(sink)
    return sink.getvalue()


def as_xlsx(rows):
    return workbook(data=[list(rows[0]), *(list(row.values()) for row in rows)])


def zipped(*files):
    sink = io.BytesIO()
    with zipfile.ZipFile(sink, "w", zipfile.ZIP_DEFLATED) as archive:
        for at, data in enumerate(files):
            archive.writestr(f"folder/file{at}", data)
    return sink.getvalue()


def zstd(data):
    return pa.compress(data, "zstd", asbytes=True)


FORMS = [as_csv, as_json, as_parquet, as_xlsx]
PACKINGS = [gzip.compress, bz2.compress, lzma.compress, zstd, zipped]


@pytest.mark.parametrize("pack", [bytes, *PACKINGS])
@pytest.mark.parametrize("form", FORMS)
def test_every_form_and_packing_is_known_by_its_content(save, form, pack):
    found = read(save(pack(form(ROWS)), "export"))
    assert (found.events, found.refused) == (ROWS, {})


@pytest.mark.parametrize("form", [as_csv, as_json])
def test_one_file_holds_every_kind_of_event(save, form):
    found = read(save(form(EVERY_FORM)))
    assert (found.events, found.refused) == (EVERY_FORM, {})


@pytest.mark.parametrize("data", [*(pack(as_csv(ROWS)) for pack in PACKINGS), as_parquet(ROWS), as_xlsx(ROWS)], ids=len)
def test_a_file_that_was_cut_short_is_an_error(save, data):
    with pytest.raises(FileError, match="damaged"):
        read(save(data[: len(data) // 2]))


@pytest.mark.parametrize(
    ("data", "said"),
    [
        (b"", "empty"),
        (b"\xef\xbb\xbf\n\n", "empty"),
        (zipped(b"a", b"b"), "unpack"),
        (b"\xd0\xcf\x11\xe0" + bytes(600), "damaged"),
        (json.dumps(ROWS).encode(), "jq"),
        (json.dumps(ROWS, indent=1).encode(), "jq"),
        (json.dumps(ROWS[0], indent=1).encode(), "jq"),
    ],
    ids=len,
)
def test_what_cannot_be_read_at_all(save, data, said):
    with pytest.raises(FileError, match=said):
        read(save(data))


def test_json_lines_are_numbered_across_blocks(save, small_blocks):
    found = read(
        save(b"garbage\r\n\r\n" + as_json(ROWS[:3]) + b'{"machine":"\xff","value":1}\n' + as_json(ROWS[:1]), "a.jsonl")
    )
    assert (found.lines, found.refused) == ([3, 4, 5, 7], {1: "not_json", 6: "bad_name"})


@pytest.mark.parametrize("form", [as_csv, as_json])
def test_a_mistyped_path_that_would_do_nothing_is_pointed_out(save, form):
    [note] = read(save(form(ROWS)), "value = 'value'\nskip = [{ field = 'simulatd', is = true }]").notes
    assert "`simulatd`" in note
    assert "`value`" not in note


def test_a_long_file_comes_in_chunks_with_progress(save, small_blocks):
    shares = []
    chunks = list(read_events(save(as_csv(ROWS * 4)), mapping(), progress=shares.append))
    assert max(len(chunk.events) for chunk in chunks) < 200
    assert shares == sorted(shares)
    assert shares[0] < shares[-1] == 1


@pytest.mark.parametrize("unit", ["s", "ms", "us", "ns"])
def test_a_duration_in_parquet_is_in_seconds(save, unit):
    cycles = pa.array([datetime.timedelta(seconds=90)], pa.duration(unit))
    assert read(save(as_parquet(pa.table({"machine": ["m"], "value": cycles})))).events[0]["value"] == 90


def test_long_serial_numbers_stored_as_decimals_keep_every_digit(save):
    serials = ["12345678901234567891", "12345678901234567892"]
    parts = pa.array(map(decimal.Decimal, serials), pa.decimal128(38, 10))
    found = read(save(as_parquet(pa.table({"machine": ["m", "m"], "value": [1, 2], "part": parts}))))
    assert [event["part"] for event in found.events] == serials


def test_one_name_that_does_not_decode_spoils_no_other(save):
    found = read(save(as_parquet(pa.table({"machine": [b"m", b"\xff"], "value": [1, 2]}))))
    assert (found.events, found.refused) == ([{"machine": "m", "value": 1}], {2: "bad_name"})


@pytest.mark.parametrize(("far", "int96"), [(253_402_214_400 * 10**6, True), (2**63 - 1, False)])
def test_the_stand_in_times_of_databases_are_invalid(save, far, int96):
    times, sink = pa.array([1_798_876_800 * 10**6, far], pa.timestamp("us")), io.BytesIO()
    table = pa.table({"machine": ["m", "m"], "value": [1, 2], "time": times})
    pyarrow.parquet.write_table(table, sink, use_deprecated_int96_timestamps=int96, store_schema=False)
    found = read(save(sink.getvalue()))
    assert (found.events[0]["time"], found.refused) == ("2027-01-02T08:00:00Z", {2: "bad_time"})


def test_a_folder_is_refused_with_the_mend(tmp_path):
    with pytest.raises(Unsettled, match="name one file"):
        read(tmp_path)


def test_parquet_types(save):
    table = pa.table(
        {
            "machine": pa.array([30000000008730.0, 7.0, 7.0]),
            "stream": pa.array(["a", None, "a"]).dictionary_encode(),
            "time": pa.array([AT_EIGHT, None, AT_EIGHT], pa.timestamp("ns")),
            "gauge": [{"x": decimal.Decimal("1.200"), "y": 1}, {"x": None, "y": 2}, {"x": None, "y": None}],
            "z": pa.array([74.003, None, float("nan")], pa.float32()),
            "unused": [[1], [], None],
        }
    )
    found = read(
        save(as_parquet(table)), "values = { x = 'gauge.x', z = 'z', y = 'gauge.y' }\ntime.zone = 'Asia/Tokyo'"
    )
    first = {"machine": "30000000008730", "stream": "a", "time": "2027-01-01T23:00:00Z"}
    assert found.events == [
        *(first | {"characteristic": name, "value": value} for name, value in (("x", 1.2), ("z", 74.003), ("y", 1))),
        {"machine": "7", "characteristic": "y", "value": 2},
    ]
    assert found.refused == {3: "bad_value"}


def test_parquet_counts_held_as_decimals_and_times_with_a_zone(save):
    zoned = pa.array([AT_EIGHT], pa.timestamp("ms", "Asia/Tokyo"))
    table = pa.table({"machine": [b"m"], "defects": [decimal.Decimal("4.000")], "time": zoned})
    found = read(save(as_parquet(table)), "time.zone = 'Europe/Berlin'")
    assert found.events == [{"machine": "m", "defects": 4, "units": 1, "time": "2027-01-02T08:00:00Z"}]


def test_a_sheet_as_people_lay_it_out(save):
    rows = [[], [None, "Line 3"], [], [None, "Machine", "Time", "Value (mm)"], [None, 7, AT_EIGHT, 1.234], []]
    rows += [[None, "007", AT_EIGHT.date(), "2,5"], [None, 7, AT_EIGHT, "n/a"], [None, "Average", None, 1.8]]
    found = read(save(workbook(notes=[["read me"]], data=rows)))
    assert found.events == [
        {"machine": "7", "value": 1.234, "time": "2027-01-02T08:00:00Z"},
        {"machine": "007", "value": 2.5, "time": "2027-01-02T00:00:00Z"},
    ]
    assert (found.lines, found.refused) == ([5, 7], {8: "bad_value"})


def test_a_merged_name_holds_for_each_row_and_a_merged_count_for_one(save):
    rows = [[], ["machine", "stream", "defects"], ["a", "x", 1], ["", "", 2], ["", "y", ""], ["b", None, 3]]
    found = read(save(workbook(["B3:B5", "C3:C4", "D4:D5"], data=[[None, *row] for row in rows])))
    events = [(event["machine"], event.get("stream"), event["defects"]) for event in found.events]
    assert (events, found.refused) == ([("a", "x", 1), ("a", "x", 2), ("b", None, 3)], {5: "missing_field"})


def test_of_several_sheets_one_must_be_chosen(save):
    path = save(workbook(may=[["machine", "value"], ["a", 1]], june=[["machine", "value"], ["b", 2]]))
    with pytest.raises(Unsettled, match="several sheets") as error:
        read(path)
    assert [read(path, line).events[0]["machine"] for line in offered(error)] == ["a", "b"]
    with pytest.raises(Unsettled, match='sheet = "june"'):
        read(path, "file.sheet = 'july'")
