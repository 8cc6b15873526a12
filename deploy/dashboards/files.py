"""The dashboards as the files that Grafana loads."""

from pathlib import Path

from grafana_foundation_sdk.cog.encoder import JSONEncoder

from deploy.dashboards.health import health
from deploy.dashboards.machine import machine
from deploy.dashboards.plant import plant

FOLDER = Path(__file__).parents[1] / "grafana" / "dashboards"


def generate() -> dict[str, str]:
    encoder = JSONEncoder(sort_keys=True, indent=1)
    return {f"{board.__name__}.json": encoder.encode(board()) + "\n" for board in (plant, machine, health)}
