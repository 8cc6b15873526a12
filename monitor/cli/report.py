"""The `--report` of `monitor replay`."""

from collections import Counter
from pathlib import Path
from typing import TYPE_CHECKING

from monitor.cli.common import WRONG_CALL, fail
from monitor.cli.history import time_zone
from monitor.cli.reading import Reading

if TYPE_CHECKING:
    from monitor.config import Config
    from monitor.core.events import Events
    from monitor.core.plant import Plant
    from monitor.core.results import Judged


class Report:
    """Call its `apply` in place of the plant's, and then `write`. The events wait in a temporary folder."""

    def __init__(self, path: Path, plant: "Plant", config: "Config", inputs: tuple[Path | None, ...]) -> None:
        """A report that cannot be written is refused before the file is read, and not after."""
        from monitor.history.recorder import Recorder

        if path.is_dir() or not path.parent.is_dir():
            fail(f"--report is {path}: name a file in a folder that exists", WRONG_CALL)
        if path.exists() and any(read and read.exists() and path.samefile(read) for read in inputs):
            fail(f"--report would overwrite {path}, which is being read: name another file", WRONG_CALL)
        self._path, self._config, self._zone = path, config, time_zone(config)
        self._recorder = Recorder(plant)

    def apply(self, events: "Events") -> "Judged":
        from monitor.history import HistoryError

        try:
            return self._recorder.apply(events)
        except HistoryError as error:
            fail(str(error))

    def write(self, reading: Reading, tally: Counter[str]) -> None:
        """`tally` counts the events `applied`, and the lots with the outcome `accept`."""
        from monitor.console.report.page import Totals, render
        from monitor.console.site import Site
        from monitor.history import HistoryError

        dropped = reading.dropped["repeats"], reading.dropped["retests"]
        totals = Totals(tally["applied"], reading.invalid, *dropped, tally["accept"], self._recorder.plant.open_lots)
        try:
            with self._recorder as recorder:
                site = Site(recorder.history(), self._config, source_name(reading.path), self._zone)
                self._path.write_bytes(render(site, totals))
        except HistoryError as error:
            fail(str(error))
        except OSError as error:
            fail(f"cannot write the report {self._path}: {error.strerror}")
        reading.say(f"wrote {self._path}")


def source_name(file: Path) -> str:
    return "standard input" if file == Path("-") else file.name
