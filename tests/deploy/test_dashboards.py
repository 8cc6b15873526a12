"""What can be told of the dashboards with no Prometheus. test_end_to_end.py runs their queries."""

import itertools
import json
import re

import pytest

from tests.deploy.grafana import BOARDS, FOLDER, panels
from tests.deploy.programs import alerts, load

every_board = pytest.mark.parametrize("board", BOARDS.values(), ids=BOARDS)


@pytest.mark.filterwarnings("ignore:Prefer using dashboardv2")  # older Grafanas read only the classic form
def test_the_committed_dashboards_are_what_the_generator_writes():
    from deploy.dashboards.files import generate

    assert {path.name: path.read_text() for path in FOLDER.iterdir()} == generate(), "run `make dashboards`"


@every_board
def test_a_dashboard_can_be_provisioned(board):
    assert board["uid"] and "id" not in board and "__inputs" not in board
    assert {"name": "datasource", "type": "datasource"}.items() < board["templating"]["list"][0].items()
    assert len({panel["id"] for panel in board["panels"]}) == len(board["panels"])


@every_board
def test_every_panel_explains_itself(board):
    for panel in panels(board):
        assert panel["title"] and panel["description"] and panel["fieldConfig"]["defaults"]["unit"]
        assert panel["datasource"]["uid"] == "${datasource}"
        assert len({target["refId"] for target in panel["targets"]}) == len(panel["targets"]) > 0
        assert panel["type"] != "timeseries" or panel["options"]["legend"]["showLegend"]
        for target in panel["targets"]:
            assert "rate(" not in target["expr"] or "[$__rate_interval]" in target["expr"]


@every_board
def test_panels_do_not_overlap(board):
    places = [panel["gridPos"] for panel in board["panels"]]
    cells = [
        cell
        for at in places
        for cell in itertools.product(range(at["x"], at["x"] + at["w"]), range(at["y"], at["y"] + at["h"]))
    ]
    assert len(set(cells)) == len(cells) and max(x for x, _ in cells) == 23


def test_links_lead_to_dashboards_and_variables_that_exist():
    urls = [rule["annotations"]["dashboard_url"] for rule in alerts().values()]
    urls += re.findall(r'"url": "(.*?)"', json.dumps(BOARDS))
    variables = {board["uid"]: {each["name"] for each in board["templating"]["list"]} for board in BOARDS.values()}
    for url in urls:
        assert set(re.findall(r"var-(\w+)", url)) <= variables[re.search(r"/d/([\w-]+)", url)[1]]


def test_grafana_knows_the_scrape_interval():
    [source] = load("grafana/provisioning/datasources/prometheus.yml")["datasources"]
    assert source["uid"] and source["isDefault"]
    assert source["jsonData"]["timeInterval"] == load("prometheus/prometheus.yml")["global"]["scrape_interval"]
