"""The configuration file. Whatever is wrong with it is reported at once, with the key's name and the mend."""

import difflib
import os
import re
import tomllib
from collections import Counter
from os import PathLike
from pathlib import Path
from typing import Any

import msgspec
from msgspec.structs import force_setattr, replace

from monitor.broker.settings import Http, Kafka
from monitor.core.events import MAX_TRACKS
from monitor.core.models import models_of
from monitor.core.profiles import AUTO, Profile, Table, require, seconds, within
from monitor.events.codecs import SchemaRegistry
from monitor.events.mapping import Mapping

MOST_PROFILES = 20_000


class ConfigError(Exception):
    """The message is for the user."""


class Limits(Table, frozen=True):
    tracks: int = MAX_TRACKS  # in all shards together
    exported_tracks: int = 20_000

    def __post_init__(self) -> None:
        within("tracks", self.tracks, 1, 100_000_000)
        within("exported_tracks", self.exported_tracks, 0, 100_000_000)


class HistorySettings(Table, frozen=True):
    """With this table, workers record every event, and the console keeps them under `path`."""

    path: str = "history"
    keep: str = "90d"

    def __post_init__(self) -> None:
        require(self.path and "\0" not in self.path, "`path` must name a folder")
        seconds("keep", self.keep)

    @property
    def keep_seconds(self) -> float:
        return seconds("keep", self.keep)


class Console(Table, frozen=True):
    bind: str = "127.0.0.1:8070"
    users: str | None = None  # the path of the users file
    proxy_header: str | None = None  # the header in which a trusted proxy names the user
    proxies: tuple[str, ...] = ("127.0.0.1", "::1")  # addresses or networks that may send that header
    operators: tuple[str, ...] = ()  # behind a proxy: who may act ("*" for all)
    anonymous: bool = False  # anyone may view
    hosts: tuple[str, ...] = ()  # further names by which the console is reached
    causes: tuple[str, ...] = ("tool wear", "material", "setup", "machine fault", "gauge", "operator")
    timezone: str | None = None  # else that of [input], else UTC


class Config(Table, frozen=True):
    kafka: Kafka = msgspec.field(default_factory=Kafka)
    http: Http = msgspec.field(default_factory=Http)
    limits: Limits = Limits()
    profiles: tuple[Profile, ...] = msgspec.field(default=(), name="profile")
    input: Mapping = msgspec.field(default_factory=Mapping)
    schema_registry: SchemaRegistry | None = None
    history: HistorySettings | None = None
    console: Console = Console()

    def __post_init__(self) -> None:
        require(len(self.profiles) <= MOST_PROFILES, f"there are more than {MOST_PROFILES:,} profiles: use patterns")
        force_setattr(self, "profiles", self.profiles or (AUTO,))
        for name, times in Counter(profile.name for profile in self.profiles).most_common(1):
            require(times == 1, f"{times} profiles have the `name` {name!r}: give each its own")
        for profile in self.profiles:
            try:
                models_of(profile)
            except ValueError as error:
                raise ValueError(f"profile {profile.name!r}: {error}") from error
        if self.schema_registry:  # whatever parses messages is handed only the mapping
            force_setattr(self, "input", replace(self.input, schema_registry=self.schema_registry))
        if path := os.environ.get("MONITOR_HISTORY"):  # it also switches the history on
            force_setattr(self, "history", replace(self.history or HistorySettings(), path=path))


def load(path: str | PathLike[str]) -> Config:
    try:
        return _beside(loads(Path(path).read_text(encoding="utf-8-sig")), Path(path).absolute().parent)
    except OSError as error:
        raise ConfigError(f"cannot read the configuration {path}: {error.strerror}") from error
    except UnicodeDecodeError as error:
        raise ConfigError(f"{path} is not UTF-8 text: save it as UTF-8") from error
    except ConfigError as error:
        raise ConfigError(f"{path}: {error}") from error


def loads(text: str) -> Config:
    try:
        tables = tomllib.loads(text)
    except (tomllib.TOMLDecodeError, RecursionError) as error:
        raise ConfigError(f"this is not valid TOML: {error}") from error
    return convert(tables)


def convert(tables: dict[str, Any]) -> Config:
    if isinstance(tables.get("profile"), dict):
        raise ConfigError("write [[profile]] with two brackets, since there can be several")
    try:
        return msgspec.convert(tables, Config)
    except ValueError as error:
        raise ConfigError(_explain(str(error), tables)) from error


def _beside(config: Config, folder: Path) -> Config:
    """A relative `path` counts from the configuration's folder, so that every command finds the same history."""
    if config.history and not os.environ.get("MONITOR_HISTORY"):
        force_setattr(config.history, "path", str(folder / config.history.path))
    return config


def _explain(message: str, tables: dict[str, Any]) -> str:
    """Reword msgspec's message in the file's own terms."""
    problem, _, path = message.partition(" - at `$.")
    path = path.rstrip("`")
    if unknown := re.fullmatch(r"Object contains unknown field `(.*)`", problem, re.DOTALL):
        known = _keys_at(path)
        close = difflib.get_close_matches(unknown[1].lower(), known, 1)
        mend = f"did you mean `{close[0]}`?" if close else f"the keys here are {', '.join(known)}"
        problem = f"unknown key `{unknown[1]}`" + (f": {mend}" if known else "")
    problem = problem.replace("Object missing required field", "add the key").replace(" | null", "")
    if found := re.match(r"profile\[(\d+)\]\.?(.*)", path):
        table = tables["profile"][int(found[1])]
        name = table.get("name") if isinstance(table, dict) else None
        path = f"profile {name or int(found[1]) + 1!r}" + (f", {found[2].replace('[...]', '.*')}" if found[2] else "")
    return f"{path}: {problem}" if path else problem


def _keys_at(path: str) -> list[str]:
    kinds = [msgspec.inspect.type_info(Config)]
    for step in re.findall(r"\w+", re.sub(r"\[.*?\]", "", path)):
        kinds = [field.type for table in _tables(kinds) for field in table.fields if field.encode_name == step]
    return [field.encode_name for table in _tables(kinds) for field in table.fields]


def _tables(kinds: list[Any]) -> list[msgspec.inspect.StructType]:
    """The tables among some types, looking into unions, lists and dictionaries."""
    found = []
    for kind in kinds:
        inner = [
            *getattr(kind, "types", ()),
            *(getattr(kind, n) for n in ("item_type", "value_type") if hasattr(kind, n)),
        ]
        found += [kind] if isinstance(kind, msgspec.inspect.StructType) else _tables(inner)
    return found
