"""Rows of units, and machines whose names nearly agree."""

import pytest

from tests.analysis.histories import PLANT, cli
from tests.files.reading import read
from tests.files.test_forms import FORMS, workbook

ONE_MACHINE = 'machine = { const = "m" }'


def as_csv(rows):
    return "".join(",".join(row) + "\n" for row in rows)


def as_sheet(rows):
    return workbook(june=rows)


@pytest.mark.parametrize("form", [as_csv, as_sheet])
@pytest.mark.parametrize(
    "units",
    [
        ["", "mm", "", "s"],
        ["", "", "", "s"],
        ["-", "[mm]", "[-]", "[1/min]"],
        ["Unit", "(µm)", "YYYY-MM-DD hh:mm:ss", "strokes"],
        ["text", "N/mm²", "UTC", "°C"],
        ["", "%", "", ""],
        ["", "-", "", ""],
    ],
)
def test_a_row_of_units_changes_no_event(save, form, units):
    header, rows = ["machine", "value", "time", "cycle"], [["m", "74.1", "2027-01-02T08:00:00Z", "4"]] * 3
    found = read(save(form([header, units, *rows])))
    assert (found.events, found.refused) == (read(save(form([header, *rows]))).events, {})
    assert found.lines == [3, 4, 5]
    assert [note.split(":")[:2] for note in found.notes] == [["line 2 (1 in all)", " left out, not being data"]]


@pytest.mark.parametrize("form", [as_csv, as_sheet])
@pytest.mark.parametrize(
    ("header", "first", "second", "how"),
    [
        ("machine,value", "m,mm", "m,1", ""),
        ("machine,value,cycle", ",mm,4.2", "m,1,4", ""),
        ("machine,result,cycle", ",fail,s", "m,pass,4", ""),
        ("machine,inspected,defective", ",pcs,%", "m,100,1", ""),
        *(("value,cycle", f"{failed},", "1,4", ONE_MACHINE) for failed in ("ERR", "N/A", "n/a", "NA", "NG", "-")),
    ],
)
def test_a_first_row_that_may_be_a_faulty_event_is_invalid(save, form, header, first, second, how):
    found = read(save(form([line.split(",") for line in (header, first, second)])), how)
    assert (list(found.refused), found.lines) == ([2], [3])


def test_units_further_down_are_invalid(save):
    assert list(read(save("machine,value\nm,1\n,mm\nm,2\n")).refused) == [3]


@pytest.mark.parametrize("form", FORMS)
@pytest.mark.parametrize("other", ["PRESS 7", "press7", "press  7"])
def test_names_that_nearly_agree_are_kept_apart_and_remarked_on(save, form, other):
    names = ["press 7", other, "press 7 ", "press 8", other]
    found = read(save(form([{"machine": name, "value": 1} for name in names])))
    assert [event["machine"] for event in found.events] == ["press 7", other, "press 7", "press 8", other]
    (note,) = found.notes
    assert f'"{other}"' in note
    assert '"press 7"' in note


def test_ten_such_names_are_listed_however_far_apart(save, small_blocks):
    rows = [[f"{stem}{number}", "1"] for stem in "mM" for number in range(30)]
    assert len(read(save(as_csv([["machine", "value"], *rows]))).notes) == 10


@pytest.mark.parametrize("command", ["replay", "check", "fit"])
@pytest.mark.slow
def test_commands_pass_over_units_and_tell_of_names(save, command):
    export = save("machine,inspected,defective\n,pcs,pcs\nPress-7,100,1\npress-7,100,2\n")
    assert "differ only in letter case" in cli(command, export, "--config", save(PLANT, "plant.toml")).stderr
