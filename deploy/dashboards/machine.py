"""One machine: its evidence, its estimate against the limit, and what it makes."""

from grafana_foundation_sdk.models.dashboard import Dashboard

from deploy.dashboards.panels import COLOURS, TRACK, Line, board, choice, colour, graph, growth, timeline

CHOICES = ("characteristic", "stream", "profile", "product")
ONLY = ", ".join(['machine="$machine"', *(f'{label}=~"${label}"' for label in CHOICES)])
NAME = "{{profile}} {{product}} {{characteristic}} {{stream}}"
DEAD_DB = -30


def machine() -> Dashboard:
    variables = [
        choice("machine", "monitor_gravity", many=False),
        *(choice(label, 'monitor_gravity{machine="$machine"}') for label in CHOICES),
    ]
    parts = [
        timeline("Verdict", "The verdict of each of the machine's tracks.", TRACK, NAME, ONLY).height(5),
        _evidence(),
        "Against the limit",
        _estimate("Defect rate", "parts", "percentunit"),
        _estimate("Mean of the readings", "values", "none"),
        _estimate("Defects per unit", "defects", "none"),
        *_assessment(),
        "Output",
        *_output(),
        "Input",
        *_input(),
    ]
    return board("machine", "Machine", "The evidence about one machine.", variables, parts)


def _tracks(name: str, where: str = "", by: str = "") -> str:
    """A series of the chosen tracks, whichever worker holds them."""
    return f"max by ({TRACK}{by and ', '}{by}) (monitor_{name}{{{ONLY}{where and ', '}{where}}})"


def _evidence():
    stated = f'monitor_alarm_decibels{{machine=""}} and on (profile) {_tracks("gravity")}'
    panel = graph(
        "Evidence",
        "Each hypothesis' odds against all the others, cut off at 100 dB either way. An incident opens when good "
        "falls as far below 0 as the alarm level is above it. A hypothesis that starts under the dead level is dead.",
        "dB",
        Line(f"clamp({_tracks('evidence_decibels', by='hypothesis')}, -100, 100)", "{{hypothesis}}: " + NAME),
        Line(f"max({_tracks('alarm_decibels')} or {stated})", "alarm level", True, "red"),
        Line(f"vector({DEAD_DB})", "dead level", True, "text"),
        width=24,
    )
    for name, shade in COLOURS.items():
        panel.override_by_regexp(f"/^{name}: .*/", colour(shade))
    return panel.height(12)


def _estimate(title: str, kind: str, unit: str):
    mean, ends = (f'kind="{kind}", statistic{match}"mean"' for match in ("=", "!="))
    stated = f'max by (profile, side) (monitor_limit{{kind="{kind}", machine=""}})'
    learnt = _tracks("limit", f'kind="{kind}"', "side")
    limits = f"{learnt} or {stated} and on (profile) {_tracks('estimate', mean)}"
    return graph(
        title,
        "The present estimate with its 90 % credible interval. Choose one characteristic if their scales differ.",
        unit,
        Line(_tracks("estimate", mean), NAME),
        Line(_tracks("estimate", ends, "statistic"), "{{statistic}}: " + NAME, True, "text"),
        Line(limits, "{{side}} limit: " + NAME, colour="red"),
        width=8,
    ).no_value("No inspection of this kind")


def _assessment() -> list:
    return [
        graph(
            "Past the limit",
            "The probability that the process is at or past the limit now.",
            "percentunit",
            Line(_tracks("past_limit_probability"), NAME),
            width=8,
        )
        .min(0)
        .max(1),
        graph(
            "Suspect parts",
            "How many of the latest parts to hold.",
            "short",
            Line(_tracks("suspect_parts"), NAME),
            width=8,
        ).no_value("None"),
        graph(
            "Surprise",
            "Near 0 while some hypothesis fits. If it stays high, none does, and the profile is wrong.",
            "dB",
            Line(_tracks("surprise_decibels"), NAME),
            width=8,
        ),
    ]


def _output() -> list:
    def hourly(name: str) -> str:
        return f"3600 * {growth(f'monitor_{name}{{{ONLY}}}', TRACK)}"

    return [
        graph(
            "Throughput",
            "Parts, units or readings an hour, and the defective parts or defects among them.",
            "short",
            Line(hourly("parts"), "inspected: " + NAME),
            Line(hourly("defective_parts"), "defective: " + NAME),
        ),
        graph(
            "Out of specification",
            "Readings outside lsl and usl since the track began.",
            "short",
            Line(_tracks("out_of_spec_readings"), NAME),
        ).no_value("None"),
        graph(
            "Lots",
            "Lots accepted and rejected since the track began, and those still being tested.",
            "short",
            Line(_tracks("lots", by="state"), "{{state}}: " + NAME),
        ).no_value("No lots"),
        graph(
            "Start-up scrap",
            "Parts that were counted, and left out of the evidence, after a reset.",
            "short",
            Line(_tracks("startup_parts"), "parts: " + NAME),
            Line(_tracks("startup_defective_parts"), "defective: " + NAME),
        ).no_value("None"),
    ]


def _input() -> list:
    skew = 'max(monitor_clock_skew_seconds{machine="$machine"})'
    return [
        graph(
            "Learning",
            "1 while the track's baseline is provisional.",
            "none",
            Line(_tracks("learning"), NAME),
            width=8,
        ).no_value("No track is learning"),
        graph(
            "Dropped events",
            "Repeats, retests and counter intervals that were left out of the evidence since the track began.",
            "short",
            Line(_tracks("dropped_events", by="reason"), "{{reason}}: " + NAME),
            width=8,
        ).no_value("None"),
        graph(
            "Clock skew", "How far the machine's clock is ahead of the monitor's.", "s", Line(skew, "skew"), width=8
        ).no_value("Under a minute"),
    ]
