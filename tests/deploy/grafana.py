"""The committed dashboards, and their queries as Grafana would send them."""

import json
import re

from tests.deploy.programs import DEPLOY

FOLDER = DEPLOY / "grafana" / "dashboards"
BOARDS = {path.stem: json.loads(path.read_text()) for path in sorted(FOLDER.glob("*.json"))}
BUILT_IN = {"__rate_interval": "40s", "__range": "1800s"}


def panels(board):
    return [panel for panel in board["panels"] if panel["type"] != "row"]


def fill(expression, board, **chosen):
    """A variable that is not chosen is at "All"."""
    everything = {each["name"]: each["allValue"] for each in board["templating"]["list"] if "allValue" in each}
    values = BUILT_IN | everything | {name: json.dumps(value)[1:-1] for name, value in chosen.items()}
    return re.sub(r"\$(\w+)", lambda match: values[match[1]], expression)
