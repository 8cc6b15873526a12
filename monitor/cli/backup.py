"""`monitor backup` and `monitor restore`."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Annotated, Literal

import typer

from monitor.cli.common import WRONG_CALL, fail
from monitor.cli.kafka import Bootstrap, ConfigFile, InputTopics, kafka_errors, monitor_config


def backup(
    folder: Annotated[Path, typer.Argument(help="A folder that does not exist yet.")],
    config: ConfigFile = None,
    bootstrap: Bootstrap = None,
    history: Annotated[bool, typer.Option(help="Also copy the files under [history] path.")] = True,
) -> None:
    """Copy a monitor's state out of Kafka, and its history. Workers and the console may go on running."""
    from monitor.maintenance.backup import back_up

    settings = monitor_config(config, bootstrap)
    history_path = Path(settings.history.path) if history and settings.history else None
    with _errors():
        manifest = back_up(settings.kafka, history_path, folder)
    copied = "no history" if manifest.history_files is None else f"{manifest.history_files:,} files of history"
    typer.echo(f"wrote {folder}: the {manifest.shards} shards of group {manifest.group}, and {copied}")


def restore(
    folder: Annotated[Path, typer.Argument(help="A folder that `monitor backup` wrote.")],
    config: ConfigFile = None,
    bootstrap: Bootstrap = None,
    topic: InputTopics = None,
    only: Annotated[Literal["state", "history"] | None, typer.Option(help="Leave the other part as it is.")] = None,
) -> None:
    """Put a backup into the configured group and history, on any cluster. It overwrites nothing."""
    from monitor.history.backup import copy
    from monitor.maintenance.backup import HISTORY
    from monitor.maintenance.restore import check_target, read_manifest, restore_state

    settings = monitor_config(config, bootstrap, topic)
    if not (config or topic):
        fail("with no --config, give --topic for each input topic, as for `monitor run`", WRONG_CALL)
    with _errors():
        manifest = read_manifest(folder)
        if only != "history":
            check_target(settings.kafka, manifest)
        with_history = only == "history" or (only is None and manifest.history_files is not None)
        if with_history:
            if not settings.history:
                fail("the history needs a [history] table in the configuration: add one, or give --only state")
            files = copy(folder / HISTORY, Path(settings.history.path))
            typer.echo(f"restored {files:,} files of history into {settings.history.path}")
        if only != "history":
            restore_state(settings.kafka, folder, manifest, with_history)
            taken = manifest.taken.isoformat(timespec="seconds")
            typer.echo(f"restored the state of {taken} into group {settings.kafka.group}: start the workers")


@contextmanager
def _errors() -> Iterator[None]:
    from monitor.history.names import HistoryError
    from monitor.maintenance.backup import BackupError
    from monitor.pipeline.packets import PipelineError

    try:
        with kafka_errors():
            yield
    except (BackupError, HistoryError, PipelineError, OSError) as error:
        fail(str(error))
