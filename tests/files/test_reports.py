"""Rows that are no data, rows that stop early, and rows that only look odd."""

import random

import pytest

from monitor.files.errors import Unsettled
from tests.files.reading import offered, read
from tests.files.test_forms import workbook

ONE = 'machine = { const = "m" }\n'
NOISE = random.Random(3)
READINGS = [f"{NOISE.gauss(5, 0.01):.3f}" for _ in range(250)]
BATCHES = [(NOISE.randrange(90, 110), NOISE.randrange(4)) for _ in range(250)]


def as_csv(lines):
    return "\n".join(lines)


def as_sheet(lines):
    return workbook(report=[line.split(",") for line in lines])


@pytest.fixture(params=["csv", "small blocks", "sheet"])
def report(request, save):
    if request.param == "small blocks":
        request.getfixturevalue("small_blocks")
    return lambda lines, how="": read(save((as_sheet if request.param == "sheet" else as_csv)(lines)), how)


def values(found):
    return [f"{event['value']:.3f}" for event in found.events]


@pytest.mark.parametrize(
    ("header", "row", "other", "how"),
    [
        ("Nr,value", "{at},{value}", "{label},{value}", ONE),
        ("Serial,value", "SN{at:04},{value}", "{label},{value}", ONE),
        ("Day,Who,value", "2027-01-02,QE,{value}", ",{label},{value}", ONE),
        ("Day,Nr,value", "2027-01-02,{at},{value}", "2027-01-02,{label},{value}", ONE),
        ("machine,time,value", "m,2027-01-02,{value}", "{label},,{value}", ""),
        ("machine,time,value", "m,2027-01-02,{value}", "m,{label},{value}", ""),
        ("machine,value", "m,{value}", "{label},{value}", ""),
        ("Nr,Other,Bore", "{at},1.5,{value}", "{label},1.5,{value}", ONE + "value = 'Bore'"),
    ],
)
def test_limits_above_and_statistics_below_in_any_language(report, header, row, other, how):
    above, below = (
        [other.format(label=label, value="9.9") for label in labels]
        for labels in (["Sollwert", "上限"], ["Moyenne", "Écart type", "Cpk"])
    )
    rows = [row.format(at=at, value=value) for at, value in enumerate(READINGS, 1)]
    found = report([header, *above, *rows, *below], how)
    assert (values(found), found.refused) == (READINGS, {})
    assert "line 2, 3" in "".join(found.notes)
    assert "254, 255, 256" in "".join(found.notes)


@pytest.mark.parametrize(
    ("header", "row", "total", "how"),
    [
        ("Day,Shift", "2027-01-02,A", ",Razem", ONE),
        ("Day,Shift", "2027-01-02,A", ",", ONE),
        ("Day,Shift", "2027-01-02,A", "2027-01-02,All", ONE),
        ("machine", "m", "Razem", ""),
    ],
)
def test_a_total_is_known_by_adding_up(report, header, row, total, how):
    rows = [f"{row},{n},{k}" for n, k in BATCHES]
    sums = ",".join(str(sum(column)) for column in zip(*BATCHES, strict=True))
    found = report([f"{header},inspected,defective", *rows, f"{total},{sums}"], how)
    assert [(event["inspected"], event["defective"]) for event in found.events] == BATCHES


def test_subtotals_between_the_rows(report):
    lines = ["Day,inspected,defective"]
    for start in range(0, len(BATCHES), 5):
        some = BATCHES[start : start + 5]
        lines += [*(f"2027-01-02,{n},{k}" for n, k in some), f"Day,{sum(n for n, _ in some)},{sum(k for _, k in some)}"]
    found = report(lines, ONE)
    assert [(event["inspected"], event["defective"]) for event in found.events] == BATCHES


def test_reports_joined_one_after_another(report):
    one = ["Nr,value", "Units,mm", *(f"{at},{value}" for at, value in enumerate(READINGS[:30], 1)), "Mean,9.9", "End"]
    found = report([*one, "\ufeff" + one[0], *one[1:]], ONE)
    assert (values(found), found.refused) == (READINGS[:30] * 2, {})


def test_a_header_that_comes_again_in_another_order_stops_the_reading(report):
    with pytest.raises(Unsettled, match="line 3 is the header in another order"):
        report(["machine,inspected,defective", "m,9,1", "machine,defective,inspected", "m,0,0"])


@pytest.mark.parametrize("name", ["SUM", "Total", "mean"])
def test_a_machine_may_have_any_name(report, name):
    lines = ["machine,inspected,defective", f"{name},500,400", *["b,500,4"] * 20, "Average,500,400"]
    assert report(lines).lines == list(range(2, 24))


@pytest.mark.parametrize("unread", [[9], [9, 59], range(50, 60), range(5)], ids=str)
def test_a_reading_whose_serial_was_not_read_counts_and_is_remarked_on(report, unread):
    rows = [f"{'NOREAD' if at in unread else f'SN{at}'},{value}" for at, value in enumerate(READINGS[:60])]
    found = report(["Serial,value", *rows], ONE)
    assert values(found) == READINGS[:60]
    assert ["read as data" in note for note in found.notes] == [True]


@pytest.mark.parametrize("unread", [1, 2, 10])
def test_dated_readings_count_when_the_scanner_fails_at_the_end(report, unread):
    serials = [f"SN{at}" for at in range(40 - unread)] + ["NOREAD"] * unread
    rows = [f"2027-01-02 08:{at:02},{serial},{READINGS[at]}" for at, serial in enumerate(serials)]
    assert values(report(["time,Serial,value", *rows], ONE)) == READINGS[:40]


def test_machines_with_one_row_each_count_at_the_end(report):
    assert len(report(["machine,value", *["press-1,1"] * 30, "press-2,9", "press-3,9"]).events) == 32


def test_small_counts_that_add_up_by_chance_all_count(report):
    assert len(report(["machine,defects", *(f"m,{count}" for count in (0, 1, 0, 2, 0, 1, 4))]).events) == 7


def test_a_failure_counts_wherever_it_stands(report):
    found = report(["Serial,result", "NONE,fail", *(f"SN{at},ok" for at in range(9)), "LOST,fail", "Yield,82 %"], ONE)
    assert (found.lines, found.refused) == (list(range(2, 13)), {})


def test_a_machine_without_times_counts_at_the_end_too(report):
    lines = ["machine,time,value", *["a,2027-01-02,1"] * 9, "a,,1", *["b,,1"] * 4]
    assert len(report(lines).events) == 14


def test_a_short_row_counts_if_the_columns_that_are_read_are_there(save):
    text = "die,bin,a,b,lot\n1,ok,1,2,L\n2,fail\n3\n4,fail,1\n"
    found = read(save(text), ONE + "result = 'bin'\nlot = false\nvalues = ['a', 'b']")
    assert (found.lines, found.refused) == ([2, 2, 2, 3, 5, 5], {4: "bad_row"})
    assert list(read(save(text), ONE + "result = 'bin'").refused) == [3, 4, 5]


def test_columns_with_numbers_for_names(save):
    found = read(save(",1,2,3\n1,5.1,5.2,5.3\n2,6.1,6.2,6.3\n3,7.1,7.2,7.3\n"), ONE + "value = '2'")
    assert ([event["value"] for event in found.events], found.lines) == ([5.2, 6.2, 7.2], [2, 3, 4])


@pytest.mark.parametrize("block", [4096, 1 << 20])
def test_a_long_quoted_field_with_line_breaks_is_one_field(save, monkeypatch, block):
    monkeypatch.setattr("monitor.files.opening.BLOCK", block)
    log = 'step, ""ok""\n' * 20_000
    found = read(save(f'machine,log,value\nm,,1\nm,"{log}",2\nm,,3\n'))
    assert (found.lines, found.refused) == ([2, 3, 20_004], {})


def test_the_columns_named_in_an_error_are_the_headers_and_not_a_titles(save):
    with pytest.raises(Unsettled, match='"Die", "Bin", "Leak"'):
        read(save("Lot\t17\n\nDie\tBin\tLeak\n1\t1\t0.2\n"))


def test_limits_factors_and_subgroups_in_columns(save):
    text = "machine;x1;x2;xbar;LSL (mm);USL;factors.cavity\nm;1,5;<0,5;9;0,1;2,5;3\n"
    common = {"machine": "m", "lsl": 0.1, "usl": 2.5, "factors": {"cavity": "3"}}
    assert read(save(text), r"subgroup = '^x\d'").events == [common | {"value": 1.5}, common | {"value": "<0.5"}]
    with pytest.raises(Unsettled, match=r"no column like `\^y`"):
        read(save(text), "subgroup = '^y'")


def test_columns_that_mean_something_else_raise_no_question(save):
    found = read(save('machine,value,Nominal,Defect,DEFECT,sample_size\nm,1,"1,000",a,b,1.000\n'))
    assert (found.events, found.refused) == ([{"machine": "m", "value": 1}], {})


@pytest.mark.parametrize("restart", [None, 30])
def test_counts_that_never_fall_are_asked_about(save, restart):
    path = save(
        "machine,inspected,defective\n" + "".join(f"m,{100 * n},{n // 2}\n" for n in [*range(restart or 0), *range(40)])
    )
    with pytest.raises(Unsettled, match="hardly ever fall") as error:
        read(path)
    assert [read(path, line).events[0].get("totals") for line in offered(error)] == [True, None]


def test_ordinary_counts_are_not(save):
    for batches in (BATCHES, [(100, 0)] * 50, [(10 * at, at % 3) for at in range(1, 50)]):
        assert read(save("machine,inspected,defective\n" + "".join(f"m,{n},{k}\n" for n, k in batches))).notes == []
