"""Writing events in the native JSON form."""

from typing import Any

import msgspec
import numpy as np
from numpy.typing import NDArray

from monitor.core.events import NO_TIME, Events, Subject
from monitor.core.kinds import Kind
from monitor.events.fields import FACTOR

# A message with this Kafka header is read in the native form, whatever the mapping says.
HEADER = ("line-monitor", b"native")


def to_json(events: Events) -> list[bytes]:
    """One message an event, which the native mapping reads back as the same event."""
    subjects = [{key: name for key, name in Subject.of(k)._asdict().items() if name} for k in events.subjects]
    outcomes = zip(events.kind.tolist(), events.amount.tolist(), events.outcome.tolist(), strict=True)
    messages = [subjects[at] | _outcome(*rest) for at, rest in zip(events.subject.tolist(), outcomes, strict=True)]
    for key, values in {"time": _iso_times(events.time), **events.extras}.items():
        for message, value in zip(messages, values.tolist(), strict=True):
            if value is None or key == "untimed":
                continue
            if key.startswith(FACTOR):
                message.setdefault("factors", {})[key.removeprefix(FACTOR)] = value
            elif key == "below":
                message["value"] = f"<{message['value']!r}"
            else:
                message[key] = value
    return list(map(msgspec.json.encode, messages))


def _iso_times(times: NDArray[np.int64]) -> NDArray[np.object_]:
    texts = np.datetime_as_string(times.view("M8[us]"), timezone="UTC").astype(object)
    texts[times == NO_TIME] = None
    return texts


def _outcome(kind: int, amount: float, outcome: float) -> dict[str, Any]:
    if kind == Kind.COUNT and amount == 1:
        return {"result": "fail" if outcome else "pass"}
    if kind == Kind.COUNT:
        return {"inspected": int(amount), "defective": int(outcome)}
    if kind == Kind.TOTALS:
        return {"inspected": int(amount), "defective": int(outcome), "totals": True}
    if kind == Kind.DEFECTS:
        return {"defects": int(outcome), "units": amount}
    if kind == Kind.VALUE:
        return {"value": outcome}
    if kind == Kind.SUBGROUP:
        return {"sample_size": int(amount), "sample_mean": outcome}
    return {"action": Kind(kind).name.lower()}
