"""Wrong clocks, ids and configurations must not make a list look whole, or change another incident."""

import polars as pl

from monitor.core.kinds import Kind
from monitor.history import Period
from tests.history.site import action, at, events, results

DAYS = 3 * 86_400 * 10**6


def test_a_slow_clock_hides_neither_an_incident_nor_its_parts(site):
    batch = events([*results(300, 60), *results(900)])
    batch.time[:] -= DAYS
    history, recent = site.feed(batch).history, Period(since=at(0))
    assert [one.open for one in history.incidents(period=recent)] == [False]
    assert len(history.sharing(pl.col("lot") == "L-3", period=recent)) == 100
    assert history.incidents(period=Period(since=at(5000))) == []


def test_a_note_on_another_machine_changes_no_incident(site):
    (incident,) = site.feed(events(results(300, 60))).history.incidents()
    site.feed(action(Kind.NOTE, 400, "lathe", incident=incident.id, cause="false alarm"))
    assert site.history.incidents() == [incident]
    site.feed(action(Kind.NOTE, 401, incident=incident.id, cause="False Alarm"))
    assert [(one.cause, one.false_alarm) for one in site.history.incidents()] == [("false alarm", True)]


def test_an_incident_knows_that_events_were_refused_while_it_was_open(site):
    (incident,) = site.feed(events(results(300, 60))).history.incidents()
    site.plant.configure([], site.plant.max_tracks)
    assert not incident.has_refused
    assert site.feed(events(results(0, 40), 361)).history.incidents()[0].has_refused
