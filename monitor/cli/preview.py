"""`monitor check --running`: what a configuration would change in the running monitor."""

from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING

import typer

from monitor.cli.common import fail, printable
from monitor.cli.kafka import kafka_errors

if TYPE_CHECKING:
    from monitor.broker.settings import Kafka
    from monitor.config import Config
    from monitor.core.results import Change

LISTED = 20  # tracks for each effect
EFFECTS = {
    "no_profile": "No profile would match, so the events would be refused",
    "replaced": "Another track would get the events",
    "restarts": "The evidence would start afresh",
    "renamed": "The profile would have another name, and the evidence stay",
}


def show_changes(config: "Config") -> None:
    from monitor.maintenance.state import StoredState

    changes, tracks = [], 0
    with kafka_errors():
        state, missing = StoredState(config.kafka), _missing_topics(config.kafka)
        for shard in range(state.shards):
            plant = state.present(shard)
            changes += plant.preview(config.profiles)
            tracks += len(plant)
    typer.echo(f"\nIt would change {len(changes):,} of the {tracks:,} tracks of group {config.kafka.group}.")
    for effect, title in EFFECTS.items():
        if affected := [change for change in changes if change.effect == effect]:
            typer.echo(printable("\n  ".join([f"{title}: {len(affected):,}", *_lines(affected)])))
    if state.shards != config.kafka.shards:
        fail(f"no worker would start with it: the group has {state.shards} shards, not {config.kafka.shards}")
    if missing:
        which = "that do not exist, or that this login may not describe"
        fail(f"the workers would wait for input topics {which}: {', '.join(missing)}")


def _missing_topics(kafka: "Kafka") -> list[str]:
    """The entries of `topics` that name or match no topic."""
    from monitor.broker import clients

    with clients.connect(kafka) as admin:
        inputs = kafka.inputs_among(clients.metadata(kafka, admin).topics)
    return [entry for entry in kafka.topics if not any(kafka.names(entry, topic) for topic in inputs)]


def _lines(changes: Sequence["Change"]) -> Iterator[str]:
    """Those with an open incident or lot come first."""
    for change in sorted(changes, key=lambda each: (not each.incident, not each.open_lots, each[:4]))[:LISTED]:
        name = " ".join(filter(None, (change.machine, change.characteristic, change.stream)))
        moves = change.new_profile not in (None, change.profile)
        facts = [f"profile {change.profile} to {change.new_profile}" if moves else f"profile {change.profile}"]
        if change.incident:
            facts.append(f"incident {change.incident} stays open")
        if change.open_lots:
            facts.append(f"open lots that keep their plan: {change.open_lots}")
        yield f"{name}: {'; '.join(facts)}"
    if len(changes) > LISTED:
        yield f"and {len(changes) - LISTED:,} more"
