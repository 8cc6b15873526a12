"""Seeded events from healthy machines, in each shape that is measured, as messages or as a file."""

from dataclasses import dataclass, field
from functools import cached_property

import numpy as np
import polars as pl

from tests.support.worker import PROFILE

START = np.datetime64("2027-01-04T06:00:00", "ms")
LOT_SAMPLE = 100
READINGS = 20  # in a wide message
JUNK_EVERY = 100  # messages
VALUES = '[[profile]]\nname = "all"\ntarget = 74.0\nsigma = 0.01\nbad_shift = 0.02\n'
CONFIGS = {
    "parts": PROFILE,
    "counts": PROFILE,
    "serials": PROFILE,
    "rich": PROFILE,
    "junk": PROFILE,
    "wide": VALUES,
    "learning": '[[profile]]\nname = "all"\n',
    "values": VALUES,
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
    more_config: str = field(default="", compare=False)  # it does not change the messages

    @property
    def config(self):
        return CONFIGS[self.shape] + self.more_config

    @property
    def per_message(self):
        return READINGS if self.shape == "wide" else 1

    @cached_property
    def truth(self):
        """For each message, its machine, its parts and how many of them failed."""
        random, parts = np.random.default_rng(1), 500 if self.shape == "counts" else self.per_message
        size, rate = self.events // self.per_message, 0 if self.shape in ("values", "wide", "learning") else 0.01
        names = pl.Series([f"press-{number:04}" for number in range(self.machines)])
        machine = names.gather(random.integers(self.machines, size=size))
        failed = random.binomial(parts, rate, size)
        return pl.DataFrame({"machine": machine, "failed": failed}).with_columns(parts=parts)

    def frame(self):
        time, failed = pl.lit(START + np.arange(len(self.truth))), pl.col("failed")
        result = pl.when(failed > 0).then(pl.lit("fail")).otherwise(pl.lit("pass"))
        if self.shape == "mapped":
            stamp = time.dt.strftime("%d/%m/%Y %H:%M:%S")
            return self.truth.select(station="machine", label=(2 * failed - 1).cast(str), stamp=stamp)
        number, random = pl.int_range(pl.len()), np.random.default_rng(2)

        def reading():
            return pl.lit(random.normal(74, 0.01, len(self.truth)).round(4))

        serials = {"result": result, "id": pl.format("E{}", number), "part": pl.format("S{}", number)}
        factors = pl.struct(cavity=number.over("machine") % 8 + 1, resin_lot=pl.format("R-{}", number // 250_000))
        columns = {
            "serials": lambda: serials,
            "rich": lambda: serials | {"factors": factors},
            "counts": lambda: {"inspected": "parts", "defective": failed},
            "values": lambda: {"value": reading()},
            "learning": lambda: {"value": reading()},
            "wide": lambda: {"values": pl.struct(**{f"d{n}": reading() for n in range(READINGS)})},
            "lots": lambda: {"result": result, "lot": pl.format("L{}", number.over("machine") // LOT_SAMPLE)},
        }.get(self.shape, lambda: {"result": result})()
        return self.truth.select("machine", **columns, time=time.dt.strftime("%Y-%m-%dT%H:%M:%S%.3fZ"))

    def messages(self):
        """Pairs of key and value: JSON, keyed by machine. Junk is a message that was cut short."""
        for chunk in self.frame().iter_slices(200_000):
            pairs = zip(chunk[:, 0].to_list(), chunk.write_ndjson().splitlines(), strict=True)
            for number, (key, value) in enumerate(pairs):
                yield key, value
                if self.shape == "junk" and number % JUNK_EVERY == 0:
                    yield key, value[:30]

    def write(self, folder):
        """The paths of a CSV file and its configuration."""
        path = folder / f"{self.shape}-{self.machines}-{self.events}.csv"
        if not path.exists():
            self.frame().write_csv(path)
            path.with_suffix(".toml").write_text(self.config)
        return path, path.with_suffix(".toml")
