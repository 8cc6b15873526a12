"""A comparison in words and tables."""

from monitor.analysis.compare import Comparison, Weighing
from monitor.analysis.tables import table
from monitor.analysis.words import KINDS, counted, level, track_name

CLEAR_DB = 10


def describe(comparison: Comparison, overall: Weighing) -> str:
    rivals, machines = comparison.rivals, comparison.machines
    events = sum(machine.events for machine in machines)
    figures = zip(rivals, overall.log_z, overall.bayes_factor_db, overall.weight, strict=True)
    by_rival = [[name, f"{log_z:,.2f}", f"{db:+,.2f}", f"{weight:.3f}"] for name, log_z, db, weight in figures]
    by_machine = [
        [
            machine.machine,
            f"{machine.events:,}",
            *(f"{db:+,.2f}" for db in machine.weighing.bayes_factor_db[1:]),
            *(f"{weight:.3f}" for weight in machine.weighing.weight),
        ]
        for machine in machines
    ]
    levels = [
        [
            track_name(machine.machine, one.characteristic, one.stream),
            *(level(mean, KINDS[one.kind]) for mean in (*one.means, one.overall.mean, one.by_machine.mean)),
            f"{one.by_machine.past_limit:.3f}",
        ]
        for machine in machines
        for one in machine.levels
    ]
    blocks = [
        f"Overall, on {counted(events, 'event')} of {counted(len(machines), 'machine')}: {_verdict(rivals, overall)}",
        table(["rival", "ln Z", f"Bayes factor against {rivals[0]}, dB", "weight"], by_rival),
        "By machine",
        table(["machine", "events", *(f"dB {n}" for n in rivals[1:]), *(f"weight {n}" for n in rivals)], by_machine),
        "The level now: under each rival, and averaged by the overall weights and by the machine's own",
        table(["track", *rivals, "overall", "own", "P(past limit)"], levels),
    ]
    return "\n\n".join(blocks)


def _verdict(rivals: list[str], overall: Weighing) -> str:
    (second, other), (first, leader) = sorted(zip(overall.bayes_factor_db, rivals, strict=True))[-2:]
    if first - second < CLEAR_DB:
        return f"the history does not clearly choose between {leader} and {other}."
    return f"{leader} predicted the history best, {first - second:,.1f} dB ahead of {other}."
