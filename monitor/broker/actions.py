"""Sends what a person does to the workers, through the actions topic."""

import json

import msgspec
import numpy as np
from confluent_kafka.admin import AdminClient

from monitor.broker import clients
from monitor.broker.answers import listening
from monitor.broker.errors import ActionRefused, InvalidAction
from monitor.broker.sender import Sender
from monitor.broker.settings import AFTER_HEADER, Kafka
from monitor.core.results import Decision
from monitor.events.mapping import Mapping
from monitor.events.messages import MessageParser, Messages

# The kind of decision that each action leads to. A pause leads to one only if it says who paused.
DECISION_KINDS = {
    "reset": "reset",
    "rebase": "reset",
    "pause": "noted",
    "retire": "retired",
    "close": "lot",
    "acknowledge": "acknowledged",
    "note": "noted",
}
NAMES = ("characteristic", "stream", "lot", "incident")  # the fields that narrow an action


class Action(msgspec.Struct, frozen=True, kw_only=True, omit_defaults=True):
    """A native action event. It applies to all of the machine's tracks, unless a name narrows it."""

    action: str
    machine: str
    characteristic: str | None = None
    stream: str | None = None
    lot: str | None = None
    incident: str | None = None
    by: str | None = None
    reason: str | None = None
    cause: str | None = None


def send_action(kafka: Kafka, action: Action, wait: float = 3.0) -> Decision | None:
    """Send an action, which takes effect after the events that are in Kafka now. Blocks; safe in any thread.

    Returns the first decision that it led to, or None if none came within `wait` seconds. The action then stays in
    Kafka until a worker reads it. Raises ActionRefused, or BrokerError if it could not be sent.
    """
    event = _validated(action)
    with clients.connect(kafka) as admin:
        ends = _input_ends(kafka, admin)
        # A plant may act before the first worker has run. With no input either, the configuration is wrong.
        if ends and not clients.partition_count(kafka, admin, kafka.actions, "Write"):
            clients.create_topic(kafka, admin, kafka.actions, 1)
    # Without the header, a worker looks the ends up when it reads the action.
    headers = [(AFTER_HEADER, msgspec.json.encode(ends))] if ends else []
    with listening(kafka) as answers:
        with Sender(kafka, kafka.actions, create=False) as sender:
            sender.send(action.machine, event, headers)
        answer = answers.wait(_expected_decision(action), sender.last, wait)
    if answer and "detail" in answer:
        raise ActionRefused(answer["detail"])
    return msgspec.convert(answer, Decision) if answer else None


def _validated(action: Action) -> bytes:
    """The action as JSON. Raises now if a worker would refuse it."""
    for name in NAMES:
        # An empty name counts as none, so an unset shell variable would widen the action to the whole machine.
        if (value := getattr(action, name)) is not None and not value.strip():
            raise InvalidAction(f"the {name} is empty: give its name")
    event, zero = json.dumps(msgspec.to_builtins(action)).encode(), np.zeros(1, np.int64)
    if refused := MessageParser(Mapping()).parse(Messages("", [event], zero, zero)).refused:
        raise InvalidAction(refused[0].detail)
    return event


def _expected_decision(action: Action) -> dict[str, str]:
    """The fields by which to know the action's decision from others."""
    names = {name: value for name in NAMES if (value := getattr(action, name))}
    return {"kind": DECISION_KINDS[action.action], "machine": action.machine, **names}


def _input_ends(kafka: Kafka, admin: AdminClient) -> dict[str, list[int]]:
    """For each input topic, where each partition ends now. Empty if some input cannot be seen from here."""
    named = [name for name in kafka.topics if not name.startswith("^")]
    visible = kafka.inputs_among(clients.metadata(kafka, admin).topics)
    ends = {topic: [end.offset for end in clients.end_offsets(kafka, admin, topic)] for topic in visible}
    return ends if all(ends.get(topic) for topic in named + visible) else {}
