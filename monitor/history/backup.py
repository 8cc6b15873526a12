"""Copying a history, also while it is written."""

import shutil
from pathlib import Path

from monitor.history.folder import Folder
from monitor.history.names import HistoryError
from monitor.history.shard import shard_numbers


def copy(source: Path, target: Path) -> int:
    """Copy the record to a folder that holds none, and return the number of files. The index is left to be rebuilt.

    Each folder's files say how far it had got, so the folders need not be copied at the same moment.
    """
    if not (source / "decisions").is_dir():
        raise HistoryError(f"there is no history in {source}")
    if any(target.glob("decisions/*.parquet")) or any(target.glob("events/*/*.parquet")):
        raise HistoryError(f"{target} holds a history already: move it away, or name another folder")
    places = ["decisions", *(f"events/{number:03}" for number in shard_numbers(source))]
    try:
        return sum(_copy_folder(Folder(source / place), Folder(target / place)) for place in places)
    except OSError as error:
        raise HistoryError(f"cannot copy the history from {source} to {target}: {error.strerror}") from error


def _copy_folder(source: Folder, target: Folder) -> int:
    target.path.mkdir(parents=True, exist_ok=True)
    while not _copy_current(source, target):
        continue
    target.tidy()
    return len(target.names())


def _copy_current(source: Folder, target: Folder) -> bool:
    """False if a file was merged away meanwhile. The file that replaced it will also replace any copied parts."""
    for name in sorted(set(source.names()) - set(target.names())):
        original, unfinished = source.path / str(name), target.path / f".{name}.tmp"
        try:
            shutil.copyfile(original, unfinished)
        except FileNotFoundError:
            if name in source.names():
                raise
            return False
        unfinished.replace(target.path / str(name))
    return True
