"""`monitor baselines` on real Kafka."""

import json

import numpy as np
import pytest
from pytest import approx

from monitor import config
from tests.analysis.histories import cli, write
from tests.support.needs import wait_for
from tests.worker.site import Site

LEARN = '[[profile]]\nname = "learn"\nsilent_after = "1h"\n'


@pytest.mark.slow
def test_a_running_monitor_has_the_baselines_that_a_file_of_its_events_gives(broker, tmp_path, start_worker):
    site, random = Site(broker, tmp_path, start_worker), np.random.default_rng(1)
    means = {"lathe": 12, "mill": 40}
    readings = [(name, random.normal(mean, 0.1)) for _ in range(300) for name, mean in means.items()]
    messages = [(name, json.dumps({"machine": name, "value": value})) for name, value in readings]
    site.produce(messages)
    site.start(LEARN)
    settings, file = site.config(LEARN), write(tmp_path / "h.jsonl", "\n".join(value for _, value in messages))
    expected = config.loads(cli("baselines", file, "-c", settings).stdout).profiles
    assert [profile.target for profile in expected[:2]] == approx([12, 40], abs=0.03)
    assert expected[0].silent_after == "1h"

    wait_for(lambda: len(site.read("decisions")) >= len(means))
    wait_for(lambda: config.loads(cli("baselines", "-c", settings).stdout).profiles == expected)
