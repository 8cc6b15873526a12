"""The text of a configuration: new profiles, each with its reasons, and then what the given configuration holds."""

import glob
from collections import defaultdict
from collections.abc import Sequence
from typing import Any

import tomlkit

from monitor.analysis.fit.groups import Keys
from monitor.analysis.fit.history import FitError
from monitor.analysis.fit.proposal import PLACEHOLDERS, YOUR_CALL, Proposal
from monitor.config import MOST_PROFILES
from monitor.core.kinds import KIND_NAMES, Kind
from monitor.core.profiles import Profile

# What no history can tell. A profile that already matches a machine hands these on to its fitted one.
KEPT = (
    *("bad", "bad_shift", "lsl", "usl", "false_alarm_every", "parts_per_hour", "alarm_db", "blind", "wild"),
    *("resolution", "retests", "startup_parts", "silent_after", "retire_after", "acknowledge_within"),
)
SCOPE = ("machines", "characteristics", "streams", "products", "kind")
LONGEST_NAME = 90


def scope_of(kind: Kind, **names: str | Sequence[str] | None) -> Keys:
    """The keys that match just these names. None matches any."""
    scope: Keys = {}
    for key, given in names.items():
        if given is not None:
            patterns = [glob.escape(name) for name in ([given] if isinstance(given, str) else given)]
            scope[key] = patterns if len(patterns) > 1 else patterns[0]
    return scope | {"kind": KIND_NAMES[kind]}


class Configuration:
    """`given` is the text of a valid configuration, which may be empty."""

    def __init__(self, given: str) -> None:
        self.profiles = 0  # those that state a baseline
        self.placeholders = 0  # those of them that have one
        self.unfitted = 0
        self.warnings: list[str] = []
        self._tables = tomlkit.parse(given)
        self._own: dict[str, Any] = {str(table["name"]): table for table in self._tables.get("profile", ())}
        self._names: set[str] = set()
        self._blocks: list[str] = []
        self._learners: dict[str | None, list[str]] = defaultdict(list)  # by the own profile that they come before

    @property
    def has_own_profiles(self) -> bool:
        return bool(self._own)

    def settled(self, profile: Profile | None) -> Keys:
        """What a given profile hands on. A placeholder that nobody has changed is not settled."""
        if profile is None or profile.name not in self._own:
            return {}
        table = self._own[profile.name]
        keys = {key: value for key, value in table.unwrap().items() if key in KEPT}
        for key in PLACEHOLDERS.keys() & keys.keys():
            if table[key].trivia.comment == "# " + PLACEHOLDERS[key].format(keys[key]):
                del keys[key]
        return keys

    def add(self, label: str, scope: Keys, proposal: Proposal) -> None:
        self.profiles += 1
        self.placeholders += any(reason.startswith(YOUR_CALL) for reason in proposal.reasons.values())
        self.warnings += [f"{label}: {warning}" for warning in proposal.warnings]
        self._blocks.append(self._block(label, scope, proposal))

    def add_learner(self, label: str, scope: Keys, keys: Keys, before: Profile | None) -> None:
        """Add a profile that learns. It follows the given profiles, or as many of them as come `before` that one."""
        proposal = Proposal(keys, {}, ["What the history lacks is never judged by another's level. It learns its own."])
        name = before.name if before and before.name in self._own else None
        self._learners[name].append(self._block(label, scope, proposal))

    def add_unfitted(self, label: str, why: str) -> None:
        self.unfitted += 1
        self.warnings.append(f"{label} has no fitted profile: {why}")
        self._blocks.append(f"# WARNING: {label!a} has no fitted profile: {why}.")

    def text(self, title: str) -> str:
        blocks = [f"# {title}"]
        blocks += [tomlkit.dumps({key: table}).strip() for key, table in self._tables.items() if key != "profile"]
        blocks += self._blocks
        if self._own.keys() - self._names:
            blocks.append("# Your own profiles, as they were. They judge what no profile above matches.")
        for name, table in self._own.items():
            blocks += self._learners[name]
            if name not in self._names:
                comments = {key: table[key].trivia.comment.lstrip("# ") for key in PLACEHOLDERS if key in table}
                blocks.append(_written(Proposal(table.unwrap(), comments)))
        return "\n\n".join([*blocks, *self._learners[None]]) + "\n"

    def _block(self, label: str, scope: Keys, proposal: Proposal) -> str:
        proposal.keys = {"name": self._name(label, scope), **scope, **proposal.keys}
        check_size(len(self._names))
        return _written(proposal)

    def _name(self, label: str, scope: Keys) -> str:
        """A name of its own, or that of the given profile which this one replaces by matching just the same."""
        name = stem = "".join(c if c.isprintable() else "?" for c in label[:LONGEST_NAME])
        tried = 1
        while name in self._names or (name in self._own and _scope(self._own[name]) != scope):
            tried += 1
            name = f"{stem} ({tried})"
        self._names.add(name)
        return name


def check_size(profiles: int) -> None:
    if profiles > MOST_PROFILES:
        raise FitError(f"this needs more than {MOST_PROFILES:,} profiles: does `machine` hold a serial number?")


def _scope(table: Any) -> Keys:
    return {key: value for key, value in table.unwrap().items() if key in SCOPE}


def _written(proposal: Proposal) -> str:
    comments = [*proposal.facts, *(f"WARNING: {warning}." for warning in proposal.warnings)]
    lines = ["[[profile]]", *(f"# {comment}" for comment in comments)]
    for key, value in proposal.keys.items():
        line = f"{key} = {_inline(value)}"
        lines.append(f"{line:26}  # {proposal.reasons[key]}" if proposal.reasons.get(key) else line)
    return "\n".join(lines)


def _inline(value: Any) -> str:
    if not isinstance(value, dict):
        return tomlkit.item(value).as_string()
    table = tomlkit.inline_table()
    table.update(value)
    return table.as_string()
