"""A console and a report with no configuration, where each product's track learns its own baseline."""

import re

import numpy as np
import pytest

from monitor.console.report.page import Totals, render
from tests.console.sites import file_site, serving
from tests.support.browser import show, texts

pytestmark = pytest.mark.slow


def events():
    random = np.random.default_rng(1)
    for n in range(300):
        yield {"machine": "lathe", "product": "A", "value": 90 if n == 200 else round(random.normal(74, 0.01), 4)}
        yield {"machine": "lathe", "product": "B", "value": round(random.normal(20, 0.01), 4)}
    for n in range(5):
        yield {"machine": "new gauge", "value": 5 + n / 10}
        yield {"machine": "new press", "result": "pass" if n else "fail"}
        yield {"machine": "scales", "sample_size": 5, "sample_mean": 9 + n / 10, "sample_sd": 0.2}


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    with file_site(tmp_path_factory.mktemp("learning"), events(), "") as opened:
        yield opened


def test_the_pages_show_what_is_learnt_and_what_is_not_yet(browser, site):
    with serving(site) as console:
        show(browser, console.url)
        assert texts(browser, ".tile.learning b") == ["lathe", "new gauge", "new press", "scales"]
        legends = {}
        for track in console.get("/api/tracks"):
            (text,) = texts(show(browser, f"{console.url}/tracks/{track['id']}"), "main")
            assert (re.findall("NaN|Infinity|undefined|null", text), len(texts(browser, ".chart canvas"))) == ([], 2)
            assert texts(browser, "#trouble p") == []
            legends[texts(browser, "h1 > bdi")[0]] = texts(browser, ".legend bdi")
    assert {"baseline learnt", "outlier"} <= set(legends["lathe / A"])
    assert ("baseline learnt" in legends["lathe / B"], "outlier" in legends["lathe / B"]) == (True, False)
    assert "baseline learnt" not in legends["new gauge"]


def test_the_report_says_which_tracks_are_still_learning(browser, site, tmp_path):
    (tmp_path / "r.html").write_bytes(render(site, Totals(615)))
    show(browser, tmp_path / "r.html")
    assert texts(browser, "summary .badge") == ["still learning"] * 5
    assert "5 parts · 20 % defective · profile auto" in texts(browser, "summary small")
