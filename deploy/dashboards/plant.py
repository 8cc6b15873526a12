"""Which machines need attention. No panel lists every machine, so the page stays usable in a large plant."""

from grafana_foundation_sdk.models.dashboard import Dashboard

from deploy.dashboards.panels import TRACK, Column, board, choice, listing, number, timeline

ONLY = 'profile=~"$profile"'
UNHEALTHY = f"(monitor_gravity{{{ONLY}}} > 0)"
SILENT = (
    f"time() - max by (machine) (monitor_last_event_timestamp_seconds{{{ONLY}}})"
    " > min by (machine) (monitor_silent_after_seconds)"
)


def plant() -> Dashboard:
    parts = [*_counts(), _attention(), _timeline(), *_lists()]
    return board("plant", "Plant", "Which machines need attention.", [choice("profile", "monitor_gravity")], parts)


def _counts() -> list:
    def machines(series: str) -> str:
        return f"count(count by (machine) ({series})) or 0 * max(monitor_shards)"

    def verdict(name: str) -> str:
        return machines(f'monitor_machine_verdict{{verdict="{name}"}} and on (machine) {UNHEALTHY}')

    unwatched = "clamp_min(max(monitor_shards) - sum(monitor_shards_owned), 0)"
    return [
        number("Machines", "Machines that the monitor shows.", machines(f"monitor_gravity{{{ONLY}}}")),
        number("Need attention", "Machines with an open incident.", machines(UNHEALTHY), alarm="red"),
        number("Drifting", "Machines whose most severe verdict is drifting.", verdict("drifting"), alarm="yellow"),
        number(
            "Resurrected",
            "Machines whose open incident resurrected a dead hypothesis.",
            machines(f"monitor_resurrected{{{ONLY}}}"),
            alarm="purple",
        ),
        number("Silent", "Machines quiet for longer than their silent_after.", machines(SILENT), alarm="orange"),
        number("Shards unwatched", "Above 0, machines are missing here.", unwatched, alarm="red").no_value("No worker"),
    ]


def _attention():
    verdicts = f"max by ({TRACK}, verdict) (monitor_verdict * ignoring (verdict) group_left () {UNHEALTHY})"

    def beside(series: str) -> str:
        return f"max by ({TRACK}) ({series} and {UNHEALTHY})"

    return listing(
        "Needs attention",
        "Every open incident, worst first. Suspect parts are those to hold.",
        "No open incident",
        Column(verdicts, "Gravity"),
        Column(beside("monitor_past_limit_probability"), "Past the limit", "percentunit"),
        Column(beside("monitor_suspect_parts"), "Suspect parts"),
        Column(beside("1000 * monitor_last_event_timestamp_seconds"), "Last event", "dateTimeFromNow"),
        width=24,
    )


def _timeline():
    worst = f"topk(20, max by (machine) (max_over_time(monitor_gravity{{{ONLY}}}[$__range] @ end())))"
    about = "The 20 machines with the most severe verdicts in this period. A machine is as bad as its worst track."
    return timeline("Verdicts", about, "machine", "{{machine}}", ONLY, f"and on (machine) {worst}")


def _lists() -> list:
    def top(series: str, by: str = TRACK) -> str:
        return f"topk(50, max by ({by}) ({series}))"

    resurrections = f"1000 * monitor_last_resurrection_timestamp_seconds{{{ONLY}}}"
    return [
        listing(
            "Recent resurrections",
            "The last 50 dead hypotheses that became a verdict, also where the incident is over.",
            "None",
            Column(top(resurrections, f"{TRACK}, hypothesis"), "When", "dateTimeFromNow"),
        ),
        listing(
            "Silent machines",
            "Machines that have sent nothing for longer than their silent_after, and are not paused.",
            "None",
            Column(f"topk(50, {SILENT})", "Silent for", "s"),
        ),
        listing(
            "Out of specification",
            "Readings outside lsl and usl since each track began, whatever its verdict.",
            "None",
            Column(top(f"monitor_out_of_spec_readings{{{ONLY}}}"), "Readings"),
            width=8,
        ),
        listing(
            "Rejected lots",
            "Lots rejected since each track began.",
            "None",
            Column(top(f'monitor_lots{{{ONLY}, state="rejected"}} > 0'), "Lots"),
            width=8,
        ),
        listing(
            "Worst fit",
            "Surprise that stays well above 0 means that no hypothesis fits: the profile is wrong.",
            "No track",
            Column(top(f"monitor_surprise_decibels{{{ONLY}}}"), "Surprise", "dB"),
            width=8,
        ),
        listing(
            "Unacknowledged",
            "Open incidents that their profile wants acknowledged, and by when.",
            "None",
            Column(top(f"1000 * monitor_acknowledge_by_timestamp_seconds{{{ONLY}}}"), "Due", "dateTimeFromNow"),
        ),
        listing(
            "Still learning",
            "Tracks whose baseline is provisional. They find a small fault later than the others.",
            "None",
            Column(top(f"monitor_parts and monitor_learning{{{ONLY}}}"), "Parts"),
        ),
    ]
