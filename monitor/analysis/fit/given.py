"""The configuration that `fit` starts from. Its profiles may state limits alone, and leave the rest to be fitted."""

import tomllib
from pathlib import Path
from typing import Any

from monitor.config import Config, ConfigError, convert, load

LIMITS = {"lsl", "usl", "bad_shift"}
ROOM = 6  # stand-in sigmas from the stand-in target to a limit


def load_given(path: Path) -> Config:
    """A profile of limits alone gets stand-ins for `target` and `sigma`, which only let it be checked and matched."""
    try:
        tables = tomllib.loads(path.read_text(encoding="utf-8-sig"))
    except (OSError, ValueError, RecursionError):
        return load(path)  # which says what is wrong
    if isinstance(tables.get("profile"), list):
        tables["profile"] = [_stand_ins(one) | one if is_limits_alone(one) else one for one in tables["profile"]]
    try:
        return convert(tables)
    except ConfigError as error:
        raise ConfigError(f"{path}: {error}") from error


def is_limits_alone(table: object) -> bool:
    if not isinstance(table, dict) or not LIMITS & table.keys():
        return False
    return "sigma" not in table or not ("target" in table or {"lsl", "usl"} <= table.keys())


def _stand_ins(table: dict[str, Any]) -> dict[str, float]:
    known = {key: value for key, value in table.items() if isinstance(value, int | float)}
    marks = [known[key] for key in ("lsl", "target", "usl") if key in known]
    span = max(marks, default=0) - min(marks, default=0) or abs(sum(marks))
    sigma = known.get("sigma") or abs(known.get("bad_shift", 0)) or span / (2 * ROOM) or 1.0
    if "lsl" in known and "usl" in known:
        return {"sigma": sigma}
    return {"sigma": sigma, "target": sum(marks) + ROOM * sigma * (("lsl" in known) - ("usl" in known))}
