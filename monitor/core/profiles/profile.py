"""A `[[profile]]` table: which events it judges, and what counts as good and bad for them."""

import json
from collections.abc import Iterable
from fnmatch import fnmatchcase
from typing import Literal

import msgspec
import xxhash

from monitor.core.events import LARGEST_VALUE, Subject, plain_name
from monitor.core.kinds import CONVERTED, KIND_NAMES, Kind
from monitor.core.profiles.quantities import Rate, Rates, rate, rates, require, seconds, within

Patterns = str | tuple[str, ...]

SMALLEST_RATE = 1e-12
LARGEST_RATE = 1e9
MOST_HYPOTHESES = 256


class Table(msgspec.Struct, frozen=True, forbid_unknown_fields=True, omit_defaults=True):
    def given(self, *keys: str) -> list[str]:
        return [key for key in keys if getattr(self, key) is not None]


class Hypothesis(Table, frozen=True):
    """A hypothesis spelled out: one `rate`, a range [low, high], or a list of plausible `rates`."""

    rate: Rates | None = None
    rates: tuple[Rate, ...] | None = None
    prior: float = 1.0
    onset: float | None = None

    def __post_init__(self) -> None:
        require(len(self.given("rate", "rates")) == 1, "give either `rate` (one, or [low, high]) or `rates` (a list)")
        values = self.values
        if self.is_range:
            require(len(values) == 2 and values[0] < values[1], "write a range of `rate` as [low, high]")
        require(values, "`rates` is empty: list some plausible rates")
        for value in values:
            within("rate", value, 0 if self.is_range else SMALLEST_RATE, LARGEST_RATE)
            require(value != 1 or self.is_range, "a `rate` of 1 could never recover from one pass: use 0.999")
        within("prior", self.prior, 1e-300, 1e300)
        within("onset", self.onset, 1e-30, 0.1)

    @property
    def is_range(self) -> bool:
        return isinstance(self.rate, tuple | list)

    @property
    def values(self) -> tuple[float, ...]:
        return rates("rates", self.rates or ()) if self.rate is None else rates("rate", self.rate)


class Costs(Table, frozen=True):
    accept_bad: float
    reject_good: float
    test: float

    def __post_init__(self) -> None:
        within("test", self.test, 1e-12, 1e12)
        within("accept_bad", self.accept_bad, self.test, self.test * 1e12)
        within("reject_good", self.reject_good, self.test, self.test * 1e12)


class Lots(Table, frozen=True):
    producer_risk: float | None = None
    consumer_risk: float | None = None
    accept_db: float | None = None
    reject_db: float | None = None
    costs: Costs | None = None
    bad_share: float | None = None
    largest_sample: int | None = None
    judge_machine: bool = False

    def __post_init__(self) -> None:
        ways = (["producer_risk", "consumer_risk"], ["accept_db", "reject_db"], ["costs"])
        require(
            self.given(*(key for way in ways for key in way)) in ways,
            "give `producer_risk` and `consumer_risk`, or `accept_db` and `reject_db`, or `costs`",
        )
        for key in ways[0]:
            within(key, getattr(self, key), 1e-12, 0.49)
        if self.accept_db is not None:
            within("accept_db", self.accept_db, -500, 500)
            within("reject_db", self.reject_db, self.accept_db, 500)
        within("bad_share", self.bad_share, 1e-12, 1 - 1e-12)
        within("largest_sample", self.largest_sample, 1, 1e12)


class Shape(Table, frozen=True):
    """How readings that are not normal become normal scores. docs/learning.md explains it."""

    centre: float
    width: float
    tails: tuple[float, float] = (0.0, 0.0)
    repeats: float = 0.0
    dropouts: float = 0.0

    def __post_init__(self) -> None:
        within("centre", self.centre, -1e300, 1e300)
        within("width", self.width, 5e-324, 1e300)
        for tail in self.tails:
            within("tails", tail, 0, 1e300)
        within("repeats", self.repeats, 0, 0.999)
        within("dropouts", self.dropouts, 0, 1)


RATE_KEYS = ("good", "bad", "scatter", "dispersion", "lots", "hypotheses", "limit")
VALUE_KEYS = (
    *("target", "sigma", "shape", "good_shift", "bad_shift", "lsl", "usl"),
    *("resolution", "correlation", "sample"),
)
RANGES = {
    "parts_per_hour": (1e-6, 1e12),
    "alarm_db": (1, 100),
    "startup_parts": (0, 1e12),
    "correlation": (0, 0.99),
    "dispersion": (1, 100),
    "sample": (2, 10_000),
}
# A change to any other key makes a track's evidence mean something else, and so restarts it.
NOT_STATISTICS = (
    *("name", "machines", "products", "characteristics", "streams", "kind"),
    *("silent_after", "retire_after", "acknowledge_within", "parts_per_hour", "retests", "startup_parts"),
)


class Profile(Table, frozen=True):
    name: str
    machines: Patterns = "*"
    products: Patterns = "*"
    characteristics: Patterns = "*"
    streams: Patterns = "*"
    kind: Literal["parts", "defects", "values"] | None = None

    good: Rates | None = None
    bad: Rate | None = None
    scatter: float | None = None
    dispersion: float | None = None
    lots: Lots | None = None
    hypotheses: dict[str, Hypothesis] | None = None
    limit: Rate | None = None

    target: float | None = None
    sigma: float | None = None
    shape: Shape | None = None
    good_shift: float | None = None
    bad_shift: float | None = None
    lsl: float | None = None
    usl: float | None = None
    resolution: float | None = None
    correlation: float | None = None
    sample: int | None = None

    false_alarm_every: float | str | None = None
    alarm_db: float = 10.0
    blind: bool = True
    wild: float | None = None
    retests: Literal["ignore", "count"] = "ignore"
    startup_parts: float = 0.0
    parts_per_hour: float | None = None
    silent_after: str | None = None
    retire_after: str = "90d"
    acknowledge_within: str | None = None

    def __post_init__(self) -> None:
        _check_name("name", self.name)
        of_rates, of_values = self.given(*RATE_KEYS), self.given(*VALUE_KEYS)
        if of_rates and of_values:
            raise ValueError(
                f"`{of_rates[0]}` is for defect rates and `{of_values[0]}` for measurements: make two profiles"
            )
        if of_values:
            _check_measurements(self)
        elif self.hypotheses is not None:
            _check_hypotheses(self, self.hypotheses)
        else:
            _check_standard_rates(self)
        _check_common(self)

    @property
    def budget(self) -> float | None:
        """`false_alarm_every` in parts, where it is stated."""
        if not isinstance(self.false_alarm_every, str):
            return self.false_alarm_every
        hours = seconds("false_alarm_every", self.false_alarm_every) / 3600
        if self.parts_per_hour is None:
            raise ValueError("`false_alarm_every` is a time: add `parts_per_hour`, or give a number of parts")
        return hours * self.parts_per_hour

    @property
    def learns(self) -> bool:
        """Whether it leaves the healthy level or the spread to be learnt, by each track for itself."""
        if self.sigma is None:
            return self.good is None and self.hypotheses is None
        return self.target is None and (self.lsl is None or self.usl is None)

    @property
    def judges(self) -> bool:
        """Whether it gives the machine verdicts, and does not just test its lots."""
        return self.lots is None or self.lots.judge_machine

    @property
    def fingerprint(self) -> str:
        """Equal for profiles that weigh and judge alike, however their numbers are written."""
        stated = {key: value for key, value in msgspec.to_builtins(self).items() if key in STATISTICS}
        stated |= {key: rates(key, stated[key]) for key in self.given("good", "bad", "limit")}
        stated |= {"false_alarm_every": self.budget, "alarm_db": self.alarm_db}
        if self.hypotheses:
            stated["hypotheses"] = [(n, h.is_range, h.values, h.prior, h.onset) for n, h in self.hypotheses.items()]
        as_floats = json.loads(msgspec.json.encode(stated), parse_int=float)
        return xxhash.xxh3_64_hexdigest(msgspec.json.encode(as_floats, order="sorted"))

    def fits(self, kind: Kind) -> bool:
        kind = CONVERTED.get(kind, kind)
        if self.kind not in (None, KIND_NAMES[kind]) or self.given(*(RATE_KEYS if kind == Kind.VALUE else VALUE_KEYS)):
            return False
        if kind != Kind.COUNT:
            return self.lots is None
        if self.hypotheses:
            return all(max(hypothesis.values) <= 1 for hypothesis in self.hypotheses.values())
        return rate("bad", self.bad or 0) < 1

    def matches(self, subject: Subject) -> bool:
        return all(map(_is_among, subject, (self.machines, self.characteristics, self.streams, self.products)))


STATISTICS = frozenset(Profile.__struct_fields__).difference(NOT_STATISTICS)


def select(profiles: Iterable[Profile], subject: Subject, kind: Kind) -> Profile | None:
    """The first profile that matches the subject and fits the kind of event."""
    return next((profile for profile in profiles if profile.matches(subject) and profile.fits(kind)), None)


def listed(patterns: Patterns) -> tuple[str, ...]:
    return (patterns,) if isinstance(patterns, str) else patterns


def _is_among(name: str, patterns: Patterns) -> bool:
    return patterns == "*" or any(fnmatchcase(name, plain_name(pattern)) for pattern in listed(patterns))


def _check_name(key: str, name: str) -> None:
    require(0 < len(name) <= 100 and name.isprintable(), f"`{key}` is {name!r}: give 1 to 100 printable characters")


def _check_standard_rates(profile: Profile) -> None:
    require(profile.limit is None, "`limit` goes with `hypotheses`: here `bad` is the limit")
    if profile.good is None:
        require(profile.lots is None, "`lots` are tested against stated rates: give `good` and `bad`, or `hypotheses`")
        within("bad", None if profile.bad is None else rate("bad", profile.bad), 100 * SMALLEST_RATE, LARGEST_RATE)
        return
    if profile.bad is None:
        raise ValueError("give `bad`, the defect rate limit, beside `good`; or leave out both to have them learnt")
    good, bad = rates("good", profile.good), rate("bad", profile.bad)
    require(0 < len(good) <= 50, "give `good` as one rate, a band [low, high], or up to 50 plausible rates")
    require(len(good) != 2 or good[0] <= good[1], "write the band of `good` as [low, high]")
    for value in good:
        within("good", value, SMALLEST_RATE, LARGEST_RATE)
    within("bad", bad, SMALLEST_RATE, LARGEST_RATE)
    require(
        bad >= max(good) * 1.01, f"`bad` ({bad:g}) must be above `good` ({max(good):g}): it is the defect rate limit"
    )


def _check_hypotheses(profile: Profile, hypotheses: dict[str, Hypothesis]) -> None:
    for key in profile.given("good", "bad", "dispersion", "false_alarm_every"):
        raise ValueError(f"`{key}` belongs to the standard hypotheses: remove it, or remove `hypotheses`")
    require(2 <= len(hypotheses) <= MOST_HYPOTHESES, f"spell out 2 to {MOST_HYPOTHESES} `hypotheses`")
    for name in hypotheses:
        _check_name("hypotheses", name)
    healthy, *_ = hypotheses.values()
    require(healthy.onset is None, "the first of the `hypotheses` is the healthy one: remove its `onset`")
    require(sum(h.onset or 0 for h in hypotheses.values()) <= 0.1, "the `onset` values add up to more than 0.1")
    if profile.limit is not None:
        within("limit", rate("limit", profile.limit), SMALLEST_RATE, LARGEST_RATE)


def _check_measurements(profile: Profile) -> None:
    within("sigma", profile.sigma, 1 / LARGEST_VALUE, LARGEST_VALUE)
    for key in ("target", "lsl", "usl"):
        within(key, getattr(profile, key), -LARGEST_VALUE, LARGEST_VALUE)
    if profile.learns:
        require(profile.shape is None, "`shape` goes with `target` and `sigma`: give both, or leave it to be learnt")
    else:
        require(profile.given("bad_shift", "lsl", "usl"), "give `bad_shift`, or one or both of `lsl` and `usl`")
    order = [getattr(profile, key) for key in profile.given("lsl", "target", "usl")]
    require(order == sorted(set(order)), "`lsl`, `target` and `usl` must rise in this order")
    least, most = (profile.sigma / 100, profile.sigma * 1e6) if profile.sigma else (1 / LARGEST_VALUE, LARGEST_VALUE)
    within("bad_shift", profile.bad_shift, least, most)
    within("good_shift", profile.good_shift, 0, most)
    within("resolution", profile.resolution, 0, most)
    require(profile.sample is None or profile.correlation is not None, "`sample` needs the `correlation` within it")


def _check_common(profile: Profile) -> None:
    for key, (low, high) in RANGES.items():
        within(key, getattr(profile, key), low, high)
    within("false_alarm_every", profile.budget, 1e-6, 1e18)
    within("wild", profile.wild or None, 1e-9, 0.2)
    within("scatter", profile.scatter or None, 0.001, 100)
    for key in profile.given("silent_after", "retire_after", "acknowledge_within"):
        seconds(key, getattr(profile, key))
    for key in ("machines", "products", "characteristics", "streams"):
        require(listed(getattr(profile, key)), f'`{key}` is an empty list: name some, or write "*"')
    if profile.lots:
        require(not profile.scatter, "`scatter` does not apply to `lots`, each of which has one rate: remove it")
        require(not profile.dispersion, "`dispersion` does not apply to `lots`: remove it")
        require(not (profile.hypotheses and profile.lots.bad_share), "`hypotheses` have priors: remove `bad_share`")
        two_points = [len(h.values) for h in (profile.hypotheses or {}).values()] in ([], [1, 1])
        require(two_points or not profile.lots.costs, "`costs` needs just two hypotheses of one rate each")
    require(
        any(profile.fits(kind) for kind in KIND_NAMES),
        "no event can fit: check `kind`, and that rates of parts and of `lots` are fractions (0.03, not 3)",
    )


AUTO = Profile("auto")  # judges every event where there is no profile at all, and learns everything
