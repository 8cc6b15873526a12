"""Shorthands for parsing a few messages and looking at what comes out."""

import json
import tomllib

import msgspec
import numpy as np

from monitor.events.mapping import Mapping
from monitor.events.messages import MessageParser, Messages
from monitor.events.native import to_json


def mapping(toml=""):
    return msgspec.convert(tomllib.loads(toml), Mapping)


def batch(values, topic="inspections", **more):
    values = [value if value is None or isinstance(value, bytes) else json.dumps(value).encode() for value in values]
    return Messages(topic, values, np.arange(len(values)), np.full(len(values), -1), **more)


def parse(values, how="", **more):
    return MessageParser(mapping(how) if isinstance(how, str) else how).parse(batch(values, **more))


def written(events):
    """Events in the native form, with whole seconds written short."""
    return [json.loads(message.replace(b".000000Z", b"Z")) for message in to_json(events)]


def events_of(values, how="", **more):
    parsed = parse(values, how, **more)
    assert parsed.refused == []
    return written(parsed.events)


def reasons(parsed):
    return {refusal.at: refusal.reason for refusal in parsed.refused}
