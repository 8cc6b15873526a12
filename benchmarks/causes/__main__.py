"""Print the tables of docs/causes.md."""

import argparse

import numpy as np

from benchmarks.causes import peers, planted
from benchmarks.causes.speed import speed
from monitor.causes.engine import incident, period
from monitor.causes.engine.candidates import SURE_DB, evidence_db
from monitor.causes.engine.rows import Rows
from monitor.core.kinds import Kind

LOT_PARTS = (100, 200, 400, 800, 1600, 3200, 6400, 12800)


def _percent(flags) -> str:
    return f"{100 * np.mean(flags):.1f}" if len(flags) else "-"


def _judge(trials: list[planted.Trial], moment: str) -> list[str]:
    first, three, sure, blamed = [], [], [], []
    for trial in trials:
        rows = Rows(trial.kind, trial.amount, trial.outcome, trial.factors).take(slice(getattr(trial, moment)))
        rivals = incident.weigh(rows, trial.suspect, trial.alarm).rivals
        named = [rival.candidate for rival in rivals]
        is_sure = evidence_db(np.array([rival.log_weight for rival in rivals]))[0] >= SURE_DB
        first.append(named[0] == trial.truth)
        three.append(trial.truth in named[:3])
        sure += [first[-1]] * int(is_sure)
        blamed += [is_sure and named[0] is not None] * (trial.truth is None)
    rivals_right = [_peer(test, trials, moment) for test in peers.PEERS.values()]
    share_sure = f"{100 * len(sure) / len(trials):.0f}"
    return [
        _percent(first),
        *rivals_right,
        _percent(three),
        share_sure,
        _percent(sure),
        f"{sum(blamed)} of {len(blamed)}",
    ]


def _peer(test, trials: list[planted.Trial], moment: str) -> str:
    if trials[0].kind == Kind.VALUE:
        return "-"
    found = [peers.findings(test, trial, getattr(trial, moment)) for trial in trials]
    return _percent([peers.best_share_right(found, [trial.truth for trial in trials])])


def incidents(options: argparse.Namespace) -> None:
    print(
        "| Scenario | Judged | First right, % | Fisher | Chi-square | In first three | At +10 dB | Of those right |",
        end="",
    )
    print(" Factor blamed for none |\n" + "|---" * 9 + "|")
    for scenario in planted.SCENARIOS:
        if not options.only or scenario.name in options.only:
            trials = list(planted.trials(scenario, options.seed, options.runs))
            for moment in options.moments:
                print("|", " | ".join([scenario.name, moment, *_judge(trials, moment)]), "|", flush=True)


def periods(options: argparse.Namespace) -> None:
    """No factor is to blame in the first three tenths of a run, nor in a run with a fault of the machine."""
    print("| Scenario | A value named while healthy | And across a fault of the machine |\n|---|---|---|")
    for scenario in planted.SCENARIOS:
        if scenario.always_worse == 1 and (not options.only or scenario.name in options.only):
            trials = list(planted.trials(scenario, options.seed, options.runs))
            healthy = [_names_a_value(trial, int(0.3 * scenario.rows)) for trial in trials]
            faulty = [_names_a_value(trial, scenario.rows) for trial in trials if trial.truth is None]
            print(
                f"| {scenario.name} | {sum(healthy)} of {len(healthy)} | {sum(faulty)} of {len(faulty)} |", flush=True
            )


def _names_a_value(trial: planted.Trial, end: int) -> bool:
    found, _ = period.rivals([Rows(trial.kind, trial.amount, trial.outcome, trial.factors).take(slice(end))])
    return found[0].evidence_db >= SURE_DB


def _lot_is_named(seed: int, run: int, machines: int, parts: int) -> bool:
    plant = planted.resin_lot_plant(np.random.default_rng([seed, machines, parts, run]), machines, parts)
    found, _ = period.rivals([Rows(Kind.COUNT, np.ones(len(outcome)), outcome, factors) for outcome, factors in plant])
    return found[0].candidate == ("resin_lot", 4) and found[0].evidence_db >= SURE_DB


def pooling(options: argparse.Namespace) -> None:
    print("| Machines | Parts of the lot on each | Named at +10 dB, % |\n|---|---|---|")
    for machines, ladder in ((20, LOT_PARTS[:4]), (1, LOT_PARTS[3:])):
        for parts in ladder:
            named = [_lot_is_named(options.seed, run, machines, parts) for run in range(max(options.runs // 10, 1))]
            print(f"| {machines} | {parts:,} | {_percent(named)} |", flush=True)


def main() -> None:
    tables = {table.__name__: table for table in (incidents, periods, pooling, speed)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("table", choices=tables)
    parser.add_argument("--runs", type=int, default=200, help="incidents a scenario; a tenth as many plants a row")
    parser.add_argument("--seed", type=int, default=planted.REPORTED_SEED, help=f"tune with {planted.TUNING_SEED}")
    parser.add_argument("--only", nargs="+", help="the names of some scenarios")
    parser.add_argument("--moments", nargs="+", choices=("alarm", "later"), default=("alarm", "later"))
    options = parser.parse_args()
    tables[options.table](options)


if __name__ == "__main__":
    main()
