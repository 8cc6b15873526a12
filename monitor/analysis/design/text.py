"""A preview in words and tables."""

from collections.abc import Iterator, Sequence
from dataclasses import astuple

from scipy.special import gammaincinv

from monitor.analysis.design.flow import Flow
from monitor.analysis.design.plant import Share
from monitor.analysis.design.preview import HOURS_A_WEEK, Lots, Machine, Preview
from monitor.analysis.design.trials import RUNS, FalseAlarms
from monitor.analysis.tables import table
from monitor.analysis.words import KINDS, counted, level
from monitor.core.kinds import UNITS, Kind
from monitor.core.profiles import number

MOST_SHARES = 20  # rows of the plant's table
OBSERVATIONS = {
    Kind.COUNT: ("a pass", "a failure", "neutral fraction"),
    Kind.DEFECTS: ("a unit", "a defect", "neutral rate"),
    Kind.VALUE: ("a reading at the second", "at the first", "neutral reading"),
}


def describe(preview: Preview) -> str:
    kind, title = KINDS[preview.kind], f"Profile {preview.profile} ({preview.kind})"
    blocks = [f"{title}\n{'=' * len(title)}"]
    if machine := preview.machine:
        blocks += _example(machine, kind) if preview.learns else []
        blocks += _flows(machine.flows, machine.levels, kind)
        blocks += _scepticism(machine, kind)
        blocks += _failures_in_a_row(machine)
        blocks += _false_alarms(machine, kind, preview.parts_per_hour)
        blocks += _delays(machine, kind, preview.parts_per_hour) if machine.delays else []
    if lots := preview.lots:
        blocks += _flows(lots.flows, lots.levels, kind, " in a lot")
        blocks += _lots(lots)
    return "\n\n".join(blocks) + "\n"


def describe_plant(shares: Sequence[Share], from_history: bool) -> str:
    """The sum of the profiles' false alarms, with the profiles that give the most."""
    known = [share.a_week for share in shares if share.a_week is not None]
    tracks = counted(sum(share.tracks for share in shares), "track")
    blocks = ["The plant\n========="]
    if known:
        blocks.append(f"False alarms: on average at most {number(sum(known), 2)} a week, on {tracks} together.")
    ranked = sorted(shares, key=lambda share: -(share.a_week or 0))[:MOST_SHARES]
    rows = [
        [
            share.profile,
            share.note,
            *(("-", "-") if share.a_week is None else (f"{share.tracks:,}", number(share.a_week, 2))),
        ]
        for share in ranked
    ]
    blocks.append(table(["profile", "note", "tracks", "a week"], rows, names=2))
    if not from_history and any(share.note for share in shares):
        blocks.append("This sum is incomplete. `monitor design FILE` counts the tracks and their output in a history.")
    return "\n\n".join(blocks) + "\n"


def _example(machine: Machine, kind: Kind) -> Iterator[str]:
    usual = "a mean of " if kind == Kind.VALUE else ""
    yield (
        "It learns a baseline for each track. The figures are for a steady example machine, once that is learnt:\n"
        f"it is good at {usual}{level(machine.levels['good'], kind)} and bad at {level(machine.levels['bad'], kind)}."
    )


def _flows(flows: list[Flow], levels: dict[str, float], kind: Kind, where: str = "") -> Iterator[str]:
    yield f"What one observation is worth{where}, in dB"
    rows = [
        [
            *(f"{name} ({level(levels[name], kind)})" for name in (flow.rival, flow.other)),
            *(f"{db:+.2f}" if abs(db) >= 0.1 else f"{db:+.2g}" for db in (flow.pass_db, flow.failure_db)),
            "-" if flow.neutral is None else f"{flow.neutral:.7g}",
        ]
        for flow in flows
    ]
    yield table(["for", "against", *OBSERVATIONS[kind]], rows, names=2)


def _scepticism(machine: Machine, kind: Kind) -> Iterator[str]:
    lines = []
    for name, above, below in map(astuple, machine.scepticism):
        ends = " and ".join(f"{side} {end:.6g}" for side, end in (("above", above), ("below", below)) if end)
        observed = "fraction defective" if kind == Kind.COUNT else "rate of defects"
        lines.append(f"Threshold of scepticism: {name} wins in the end if the {observed} stays {ends}.")
    if lines:
        yield "\n".join(lines)


def _failures_in_a_row(machine: Machine) -> Iterator[str]:
    machines = {"new": "on a new machine", "settled": "after a healthy run"}
    lines = [
        f"  {machines[start]}: " + (", ".join(f"{name} at {count:,}" for name, count in reached.items()) or "no alarm")
        for start, reached in machine.failures_in_a_row.items()
    ]
    if lines:
        yield "\n".join(["Failures in a row that raise an alarm", *lines])


def _false_alarms(machine: Machine, kind: Kind, per_hour: float | None) -> Iterator[str]:
    if machine.false_alarm_bound is None:
        delays = " The delays below are for a new machine." if machine.delays else ""
        yield (
            "No hypothesis has an `onset`, so the quality is taken never to change: a good run builds up evidence,\n"
            f"and a later fault shows late. That suits a box of parts.{delays}"
        )
        return
    bound, week = machine.false_alarm_bound, HOURS_A_WEEK * (per_hour or 0)
    weekly = f", which is {number(week / bound, 2)} a week on each track" if week else ""
    promise = f"False alarms: on average at most one in {number(bound)} {UNITS[kind]}s{weekly}."
    if not machine.false_alarms:
        yield promise
        return
    yield f"{promise} Simulated:"
    head = ["healthy at", f"{UNITS[kind]}s run", "alarms", f"{UNITS[kind]}s to one (90 % range)", "a week"]
    rows = [[level(run.level, kind), *_run(run, week)] for run in machine.false_alarms]
    yield table(head[: None if week else -1], [row[: None if week else -1] for row in rows])


def _run(run: FalseAlarms, week: float) -> list[str]:
    """A row of the table of false alarms. `week` is the parts made in one, and the range is that of a Poisson count."""
    fewest = run.parts / gammaincinv(run.alarms + 1, 0.95)
    if run.alarms:
        most = run.parts / gammaincinv(run.alarms, 0.05)
        mean = f"{number(run.parts / run.alarms, 2)} ({number(fewest, 2)} to {number(most, 2)})"
        return [number(run.parts), str(run.alarms), mean, number(week * run.alarms / run.parts, 2)]
    return [number(run.parts), "0", f"over {number(fewest, 2)}", f"under {number(week / fewest, 2)}"]


def _delays(machine: Machine, kind: Kind, per_hour: float | None) -> Iterator[str]:
    size = machine.count_size
    counts = f", in counts of {counted(size, UNITS[kind])} (see --count-size)" if size else ""
    yield f"{UNITS[kind].title()}s from a sudden fault to the alarm, over {RUNS} simulated machines{counts}"
    rows = []
    for delay in machine.delays:
        figures = (delay.median, delay.mean, delay.nine_in_ten)
        row = [level(delay.level, kind), *(number(x, 2) if x else "-" for x in figures)]
        if not delay.nine_in_ten:
            row[-1] = f"over {number(delay.watched, 2)}"
        if per_hour:
            row.append(_duration(delay.median / per_hour) if delay.median else "-")
        rows.append(row)
    yield table(["fault", "median", "mean", "9 in 10 within", *(["median time"] if per_hour else [])], rows)
    if machine.forgives_one_count:
        yield "Under `scatter` a single extreme count may be a spoiled shot, so a larger fault can take a second count."


def _duration(hours: float) -> str:
    for unit, length, most in (("s", 1 / 3600, 100), ("min", 1 / 60, 100), ("h", 1, 48)):
        if hours / length < most:
            return f"{number(hours / length, 2)} {unit}"
    return f"{number(hours / 24, 2)} days"


def _lots(lots: Lots) -> Iterator[str]:
    yield (
        f"The evidence against a lot starts at {lots.prior_db + 0.0:+.4f} dB. "
        f"Accept at {lots.accept_db:+.4f} dB, reject above {lots.reject_db:+.4f} dB."
    )
    if not lots.table:
        yield "A rival is no worse than the healthy hypothesis, so no accept and reject numbers describe this plan."
        return
    yield "Acceptance curve, exact for " + (f"lots of {lots.lot_size:,}" if lots.lot_size else "large lots")
    rows = [[level(p.rate, Kind.COUNT), f"{p.accepted:.5f}", f"{p.mean_sample:,.2f}"] for p in lots.curve]
    yield table(["defective", "P(accept)", "mean sample"], rows)
    if (undecided := max(point.undecided for point in lots.curve)) > 1e-6:
        yield f"Up to {number(100 * undecided, 2)} % of lots are undecided in this calculation: set `largest_sample`."
    yield "Accept and reject table: count the defectives so far; between the two numbers, test on"
    rows = [
        [
            f"{first:,}" + (f" to {last:,}" if last > first else ""),
            f"{accept:,}" if accept >= 0 else "-",
            f"{reject:,}" if reject <= last else "-",
        ]
        for first, last, accept, reject in map(astuple, lots.table)
    ]
    yield table(["parts tested", "accept at most", "reject at least"], rows)
    if lots.table[-1].reject > lots.table[-1].accept + 1:
        yield "The plan goes on beyond this table."
