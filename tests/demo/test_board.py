import io

from prometheus_client.parser import text_string_to_metric_families
from rich.console import Console

from monitor.cli.board import board, warnings
from monitor.core.events import Events
from monitor.core.plant import Plant
from monitor.core.profiles import Profile
from monitor.demo.scrape import WANTED, Scrape, Track
from monitor.metrics.export import render
from monitor.metrics.worker import WorkerMetrics
from tests.metrics.statuses import status


def drawn(tracks, decisions=(), owned=8):
    state = Scrape({(track.name,): track for track in tracks})
    state.totals |= {"shards": 8, "shards_owned": owned}
    console = Console(file=io.StringIO(), width=80)
    console.print(board(state, decisions, [], height=23))
    return console.file.getvalue()


def test_a_plant_too_large_for_the_screen_shows_its_most_severe_machines():
    tracks = [Track(f"m{n:04}", "good", evidence_db={"good": 30, "bad": -30}) for n in range(1000)]
    tracks[900] = Track("m0900", "bad", gravity=2, evidence_db={"good": -12.4, "bad": 12.4})
    decisions = Plant([Profile(name="p", good=0.01, bad=0.03)]).apply(Events.of(["m0900"], [1] * 20)).decisions
    lines = drawn(tracks, decisions * 50).splitlines()
    assert len(lines) == 23
    assert lines[0].startswith("999 good, 1 bad")
    assert lines[2].split() == ["m0900", "bad", "0", "-12", "+12"]
    assert f"and {1000 - sum(line.startswith('m0') for line in lines)} more, none more severe" in lines
    assert decisions[-1].summary[:20] in lines[-1]


def test_names_are_shown_and_never_obeyed():
    shown = drawn([Track("[red]a\x1b[2J", "[/b]", evidence_db={"[/c]": 1})])
    assert all(text in shown for text in ("[red]a\\x1b[2J", "[/b]", "[/c]"))


def test_the_board_tells_products_apart_and_shows_learning_and_stalled_input():
    metrics, state = WorkerMetrics(), Scrape()
    metrics.set_problems(["blocked"])
    tracks = [status(product="lid", learning=True, learnt=True), status(product="cup", learnt=True)]
    text = "\n".join(line for line in render(metrics, tracks, 2).decode().splitlines() if line.startswith(WANTED))
    state.add(sample for family in text_string_to_metric_families(text) for sample in family.samples)
    shown = " ".join(drawn(state.tracks.values()).split())
    assert "press-7 lid good (learning) 1,000" in shown and "press-7 cup good 1,000" in shown
    assert warnings(state) == ["input is not being judged: blocked"]


def test_a_board_that_sees_only_some_workers_says_so():
    assert "only 4 of 8 shards" in drawn([], owned=4)
    assert "shards" not in drawn([])
