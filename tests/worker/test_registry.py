"""A worker on an Avro topic, with a schema registry that comes and goes."""

import json

from tests.codecs.registry import Registry
from tests.codecs.serialisers import avro, record
from tests.support.worker import PROFILE, fetch
from tests.worker.site import by_machine, shift


def health(worker):
    return json.loads(fetch(f"{worker.url}/health") or "{}").get("status")


def test_the_worker_waits_for_the_registry_and_then_decides_as_on_json(site):
    events = shift(3000)
    with Registry() as registry:
        old = avro(registry.url, record(machine="string", result="string", time="string"))
        new = avro(registry.url, record(time="string", machine="string", result="string", shift="int"))
        framed = [
            (key, (old if n < 1000 else new)(json.loads(value) | {"shift": 1})) for n, (key, value) in enumerate(events)
        ]
        worker = site.start(f'{PROFILE}[schema_registry]\nurl = "{registry.url}"\n')
        site.produce(framed[:1000])
        worker.wait_events(1000)
        registry.status = 503
        site.produce(framed[1000:])
        worker.wait_until(lambda: health(worker) == "registry", "the registry to be missed", 60)
        assert "waiting for the schema registry" in worker.log
        assert worker.metric("monitor_events_total") == 1000
        registry.status = None
        worker.wait_events(3000)
        worker.wait_until(lambda: health(worker) == "ok")
    assert site.read("invalid") == []
    assert by_machine(site.read("decisions")) == by_machine(site.replay(value for _, value in events)) != []
