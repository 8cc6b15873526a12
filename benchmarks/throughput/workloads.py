"""Seeded events from healthy machines, in each shape that is measured, as messages or as a file."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import polars as pl

from tests.support.worker import PROFILE

START = np.datetime64("2027-01-04T06:00:00", "ms")
LOT_SAMPLE = 100
CONFIGS = {
    "parts": PROFILE,
    "counts": PROFILE,
    "serials": PROFILE,
    "values": '[[profile]]\nname = "all"\ntarget = 74.0\nsigma = 0.01\nbad_shift = 0.02\n',
    "lots": PROFILE.replace("0.03", "0.10") + "lots = { producer_risk = 0.05, consumer_risk = 0.10 }\n",
    "mapped": PROFILE
    + """[input]
machine = { field = "station" }
time = { field = "stamp", format = "%d/%m/%Y %H:%M:%S", zone = "UTC" }
result = { field = "label", pass = ["-1"], fail = ["1"] }
""",
}


@dataclass(frozen=True)
class Workload:
    events: int
    machines: int = 1000
    shape: str = "parts"

    @property
    def config(self):
        return CONFIGS[self.shape]

    @cached_property
    def truth(self):
        """For each event, its machine, its parts and how many of them failed."""
        random, parts = np.random.default_rng(1), 500 if self.shape == "counts" else 1
        names = pl.Series([f"press-{number:04}" for number in range(self.machines)])
        machine = names.gather(random.integers(self.machines, size=self.events))
        failed = random.binomial(parts, 0 if self.shape == "values" else 0.01, self.events)
        return pl.DataFrame({"machine": machine, "failed": failed}).with_columns(parts=parts)

    def frame(self):
        time, failed = pl.lit(START + np.arange(self.events)), pl.col("failed")
        result = pl.when(failed > 0).then(pl.lit("fail")).otherwise(pl.lit("pass"))
        if self.shape == "mapped":
            stamp = time.dt.strftime("%d/%m/%Y %H:%M:%S")
            return self.truth.select(station="machine", label=(2 * failed - 1).cast(str), stamp=stamp)
        number = pl.int_range(pl.len())
        columns = {
            "parts": {"result": result},
            "serials": {"result": result, "id": pl.format("E{}", number), "part": pl.format("S{}", number)},
            "counts": {"inspected": "parts", "defective": failed},
            "values": {"value": pl.lit(np.random.default_rng(2).normal(74, 0.01, self.events).round(4))},
            "lots": {"result": result, "lot": pl.format("L{}", number.over("machine") // LOT_SAMPLE)},
        }[self.shape]
        return self.truth.select("machine", **columns, time=time.dt.strftime("%Y-%m-%dT%H:%M:%S%.3fZ"))

    def messages(self):
        """Pairs of key and value: one JSON event a message, keyed by machine."""
        for chunk in self.frame().iter_slices(200_000):
            yield from zip(chunk[:, 0].to_list(), chunk.write_ndjson().splitlines(), strict=True)

    def write(self, folder):
        """The paths of a CSV file and its configuration."""
        path = folder / f"{self.shape}-{self.machines}-{self.events}.csv"
        if not path.exists():
            self.frame().write_csv(path)
            path.with_suffix(".toml").write_text(self.config)
        return path, path.with_suffix(".toml")
