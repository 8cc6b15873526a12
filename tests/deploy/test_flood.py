"""Serial numbers in `machine` that are each broken at once, from Kafka to Prometheus with the shipped configuration."""

import json

import pytest

from monitor.metrics.admission import SUDDEN_TRACKS
from tests.deploy.stack import Stack
from tests.support.needs import wait_for
from tests.support.worker import PROFILE
from tests.worker.site import Site, part, verdicts

pytestmark = pytest.mark.slow

WAVE = 3000


def test_every_one_is_exported_but_prometheus_keeps_few_and_every_real_machine(broker, tmp_path, start_worker):
    site = Site(broker, tmp_path, start_worker)
    site.produce([part("real")] * 10)
    worker = site.start(PROFILE + "[limits]\nexported_tracks = 80\n")
    worker.wait_events(10)
    with Stack(tmp_path) as stack:
        stack.discover(worker.url)
        stack.start()
        for wave in 1, 2:
            site.produce(
                json.dumps({"machine": f"SN{wave}-{n}", "inspected": 500, "defective": 500}) for n in range(WAVE)
            )
            site.produce([part(f"new-{wave}", "fail")] * 20)
            worker.wait_events(10 + wave * (WAVE + 20))
            wait_for(lambda wave=wave: stack.query(f"monitor_tracks == {1 + wave * (WAVE + 1)}"), "a scrape")
        assert list(verdicts(worker).values()).count("broken") == 2 * (WAVE + 1)
        stored = stack.api("label/machine/values")
        assert SUDDEN_TRACKS < len(stored) < 1.02 * SUDDEN_TRACKS
        assert stack.query('monitor_parts{machine="real"}')
        for alert in 'alertname="ExportOverflow"', 'machine="new-1"', 'machine="new-2"':
            wait_for(lambda alert=alert: stack.query(f'ALERTS{{{alert}, alertstate="firing"}}'), alert)
