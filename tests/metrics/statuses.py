from dataclasses import replace

from monitor.core.results import Estimate, TrackStatus

HEALTHY = TrackStatus(
    machine="press-7",
    characteristic="",
    stream="",
    profile="presses",
    kind="parts",
    verdict="good",
    healthy="good",
    gravity=0,
    machine_verdict="good",
    evidence_db={"good": 31.5, "drifting": -33.25, "bad": -38.125, "broken": -71.0, "blind": -55.5},
    dead=("broken", "blind"),
    alarm_db=10.0,
    estimate=Estimate(0.0101, 0.008, 0.0125, 0.0002),
    limits=(None, 0.03),
    surprise_db=0.25,
    log_z=-56.0,
    events=1000,
    parts=1000,
    defective=9,
    out_of_spec=0,
    startup_parts=0,
    startup_defective=0,
    lots_accepted=0,
    lots_rejected=0,
    lots_open=0,
    last_event=1_800_000_000.5,
    paused=False,
    silent_after=None,
    suspect_parts=0,
    resurrected_at={},
    resurrected_now=(),
)


def status(**changes):
    return replace(HEALTHY, **{"machine_verdict": changes.get("verdict", "good"), **changes})
