"""Stories for `promtool test rules`, whose series come from the real exporter."""

import json
from collections import defaultdict

import yaml
from prometheus_client.parser import text_string_to_metric_families

from monitor.metrics.export import render
from monitor.metrics.worker import WorkerMetrics
from tests.deploy.programs import RULE_FILES, program, run
from tests.metrics.statuses import status

STEP = 30  # seconds between scrapes


def selector(name, labels):
    return name + "{" + ",".join(f"{key}={json.dumps(value)}" for key, value in sorted(labels.items()) if value) + "}"


class Scene:
    """The plant at one scrape. A story is a function that is called with it each time, and says what is there."""

    exported = 20_000

    def __init__(self):
        self.now, self.series, self._workers, self._shown = 0, defaultdict(dict), {}, {}

    @property
    def minute(self):
        return self.now / 60

    def track(self, **changes):
        """A track that has just had an event, unless the changes say otherwise."""
        return status(**{"last_event": self.now, **changes})

    def worker(self, *tracks, name="a", owned=8, held=None):
        """A worker that answers this scrape. Returns its metrics."""
        metrics = self._workers.setdefault(name, WorkerMetrics(self.exported, lambda: self.now))
        metrics.shards.set(8)
        metrics.shards_owned.set(owned)
        self._shown[name] = tracks, held or len(tracks)
        return metrics

    def unreachable(self, name):
        self._note("up", {}, name, 0)

    def scrape(self):
        for name, shown in self._shown.items():
            self._note("up", {}, name, 1)
            for family in text_string_to_metric_families(render(self._workers[name], *shown).decode()):
                for sample in family.samples if family.type != "histogram" else ():
                    self._note(sample.name, sample.labels, name, sample.value)
        self._shown = {}

    def _note(self, metric, labels, instance, value):
        self.series[selector(metric, {**labels, "instance": instance, "job": "line-monitor"})][self.now] = value


def play(story, expected, folder):
    """`expected` maps a minute to all that fires then: each an alert's name, or (name, some of its labels)."""
    scene, times = Scene(), range(0, int(60 * max(expected)) + 1, STEP)
    for scene.now in times:
        story(scene)
        scene.scrape()
    series = [
        {"series": name, "values": " ".join(f"{values[at]:f}" if at in values else "stale" for at in times)}
        for name, values in scene.series.items()
    ]
    checks = [check for minute, firing in expected.items() for check in _checks(minute, firing)]
    test = {"interval": f"{STEP}s", "input_series": series, "promql_expr_test": checks}
    plan = {"rule_files": list(map(str, RULE_FILES)), "evaluation_interval": f"{STEP}s", "tests": [test]}
    plan["group_eval_order"] = ["line-monitor.workers", "line-monitor.machines"]
    (folder / "test.yml").write_text(yaml.safe_dump(plan))
    run(program("promtool"), "test", "rules", folder / "test.yml")


def _checks(minute, firing):
    def count(number, **labels):
        query = f"count({selector('ALERTS', {**labels, 'alertstate': 'firing'})}) or vector(0)"
        return {"expr": query, "eval_time": f"{int(60 * minute)}s", "exp_samples": [{"labels": "{}", "value": number}]}

    yield count(len(firing))
    for alert in firing:
        name, labels = (alert, {}) if isinstance(alert, str) else alert
        yield count(1, alertname=name, **labels)
