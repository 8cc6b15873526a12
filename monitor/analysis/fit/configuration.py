"""The text of a fitted configuration."""

import glob
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from functools import partial
from typing import Any

import tomlkit

from monitor.analysis.fit import rates, readings
from monitor.analysis.fit.given import is_limits_alone
from monitor.analysis.fit.groups import Group, groups
from monitor.analysis.fit.history import FitError, History, Stream
from monitor.analysis.fit.proposal import YOUR_CALL, Proposal, propose
from monitor.analysis.words import counted, track_name
from monitor.config import MOST_PROFILES
from monitor.core.events import Subject
from monitor.core.kinds import KIND_NAMES, Kind
from monitor.core.profiles import Profile, rate, select
from monitor.core.rules import Rules

# What no history can tell. A profile that already matches a machine hands these on to its fitted one.
KEPT = (
    *("bad", "bad_shift", "lsl", "usl", "false_alarm_every", "parts_per_hour", "alarm_db", "blind", "wild"),
    *("resolution", "retests", "startup_parts", "silent_after", "retire_after"),
)
LONGEST_NAME = 90


@dataclass
class Fitted:
    text: str = ""
    profiles: int = 0
    placeholders: int = 0
    unfitted: int = 0
    warnings: list[str] = field(default_factory=list)


class Fitter:
    """`given` is the text of a valid configuration, `profiles` are its profiles, and `calls` the options."""

    def __init__(self, given: str, profiles: Sequence[Profile], calls: dict[str, Any]) -> None:
        self._tables, self._rules, self._calls = tomlkit.parse(given), Rules(profiles), calls
        self._written = {table["name"]: table for table in self._tables.unwrap().get("profile", ())}
        self._whole = {name: table for name, table in self._written.items() if not is_limits_alone(table)}
        self._names: set[str] = set()
        self._matched: set[str] = set()
        self._fitted = Fitted()

    def fit(self, history: History, source: str) -> Fitted:
        if not history.events:
            raise FitError("there is no result, count or reading to fit")
        _check_size(len(history.sources))
        calls = _calls_by_kind(self._calls, {kind for _, _, kind in history.sources})
        blocks = [f"# Fitted by `monitor fit` to {counted(history.events, 'event')} of {source!a}."]
        blocks += [tomlkit.dumps({key: table}).strip() for key, table in self._tables.items() if key != "profile"]
        for (machine, characteristic, kind), streams in sorted(history.sources.items()):
            blocks += self._blocks(Subject(machine, characteristic), streams, calls[kind])
            _check_size(self._fitted.profiles)
        for name in sorted(self._written.keys() - self._whole.keys() - self._matched):
            blocks += [self._unfitted(name, "it states limits alone and matches nothing in the history")]
        if kept := [table for name, table in self._whole.items() if name not in self._names]:
            blocks += ["# Your own profiles, as they were. They judge what no profile above matches."]
            blocks += [tomlkit.dumps({"profile": [table]}).strip() for table in kept]
        self._fitted.text = "\n\n".join(blocks) + "\n"
        return self._fitted

    def _blocks(self, subject: Subject, streams: dict[str, Stream], calls: dict[str, Any]) -> Iterator[str]:
        kind = next(iter(streams.values())).kind
        candidates = list(self._rules.candidates(subject.machine))
        given = {
            (name, product): select(candidates, subject._replace(stream=name, product=product), kind)
            for name, stream in streams.items()
            for product in stream.products
        }
        self._matched |= {profile.name for profile in given.values() if profile}
        settled = {cell: self._settled(profile) for cell, profile in given.items()}
        first = next(iter(settled.values()))
        apart = any(one != first for one in settled.values())
        limit = calls.get("bad") or (None if apart else (first or {}).get("bad"))
        fit = readings.fit if kind == Kind.VALUE else partial(rates.fit, bad=limit and rate("bad", limit))
        for group in groups(streams, fit, apart):
            own = settled[group.stream or "", group.product or ""] if apart else first
            if own is not None:
                yield self._block(subject, group, own | calls)

    def _settled(self, profile: Profile | None) -> dict[str, Any] | None:
        """None for a profile that states a contract or a belief, which a fitted one must not displace."""
        if profile and (profile.lots or profile.hypotheses):
            return None
        return {key: value for key, value in self._written[profile.name].items() if key in KEPT} if profile else {}

    def _block(self, subject: Subject, group: Group, calls: dict[str, Any]) -> str:
        label = track_name(subject.machine, subject.characteristic, group.stream or "", group.product or "")
        if group.usual.kind == Kind.VALUE and not group.usual.sigma:
            return self._unfitted(label, "too little data: its readings never vary, so `sigma` is unknown")
        try:
            proposal = propose(group, calls)
        except ValueError as error:
            return self._unfitted(label, str(error))
        if group.stream is not None or group.product is not None:
            proposal.facts += [
                "This machine's products or streams differ, so each has a profile, and a new one has none."
            ]
        self._fitted.profiles += 1
        self._fitted.placeholders += any(reason.startswith(YOUR_CALL) for reason in proposal.reasons.values())
        self._fitted.warnings += [f"{label}: {warning}" for warning in proposal.warnings]
        names = {"machines": subject.machine, "characteristics": subject.characteristic}
        names |= {key: n for key, n in (("streams", group.stream), ("products", group.product)) if n is not None}
        scope = {key: glob.escape(name) for key, name in names.items()} | {"kind": KIND_NAMES[group.usual.kind]}
        return _commented({"name": self._name(label, scope), **scope}, proposal)

    def _unfitted(self, label: str, why: str) -> str:
        self._fitted.unfitted += 1
        self._fitted.warnings += [f"{label} has no fitted profile: {why}"]
        return f"# WARNING: {label!a} has no fitted profile: {why}."

    def _name(self, label: str, scope: dict[str, str]) -> str:
        """A name of its own, or that of the given profile which this one replaces by matching just the same."""
        name = stem = "".join(c if c.isprintable() else "?" for c in label[:LONGEST_NAME])
        tried = 1
        while name in self._names or (name in self._whole and _scope(self._whole[name]) != scope):
            tried += 1
            name = f"{stem} ({tried})"
        self._names.add(name)
        return name


def _scope(table: dict[str, Any]) -> dict[str, Any]:
    return {key: table[key] for key in ("machines", "characteristics", "streams", "products", "kind") if key in table}


def _check_size(profiles: int) -> None:
    if profiles > MOST_PROFILES:
        raise FitError(f"this needs more than {MOST_PROFILES:,} profiles: does `machine` hold a serial number?")


def _calls_by_kind(calls: dict[str, Any], kinds: set[Kind]) -> dict[Kind, dict[str, Any]]:
    owners = {"bad": Kind.COUNT if Kind.COUNT in kinds else Kind.DEFECTS, "bad_shift": Kind.VALUE}
    for key in calls.keys() & owners.keys():
        if owners[key] not in kinds:
            raise ValueError("--bad is for defect rates and --bad-shift for readings: the history has no use for yours")
    if Kind.COUNT in kinds and rate("bad", calls.get("bad", 0)) >= 1:
        raise ValueError(f"--bad is {calls['bad']}: give a fraction of parts, such as 0.03 or 3%")
    return {kind: {key: value for key, value in calls.items() if owners.get(key, kind) == kind} for kind in kinds}


def _commented(head: dict[str, Any], proposal: Proposal) -> str:
    comments = [*proposal.facts, *(f"WARNING: {warning}." for warning in proposal.warnings)]
    lines = ["[[profile]]", *(f"# {comment}" for comment in comments), *_lines(head)]
    for key, line in zip(proposal.keys, _lines(proposal.keys), strict=True):
        lines += [f"{line:26}  # {proposal.reasons[key]}" if key in proposal.reasons else line]
    return "\n".join(lines)


def _lines(table: dict[str, Any]) -> list[str]:
    return [tomlkit.dumps({key: value}).strip() for key, value in table.items()]
