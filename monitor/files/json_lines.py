"""JSON Lines: each line is parsed as a Kafka message would be, or holds one with its key, headers and timestamp."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from monitor.core.events import NO_TIME
from monitor.events.decoding.batch import SavedMessage
from monitor.events.mapping import Layout, Mapping, paths
from monitor.events.messages import MessageParser, Messages, Parsed
from monitor.files.errors import FileError, Note, Unsettled
from monitor.files.opening import Lines

_ONE_A_LINE = "JSON must have one event a line; `jq -c '.[]'` makes that of a list, and `jq -c .` of indented text"


def is_json(head: str, path: Path) -> bool:
    top = [line.strip() for line in head.split("\n", 20)[:20]]
    named = any(suffix.lower() in (".jsonl", ".ndjson", ".json") for suffix in path.suffixes)
    return named or any(line.startswith(('{"', '{ "', '[{"')) or line == "{" for line in top)


def read_json(lines: Lines, layout: Layout, mapping: Mapping, note: Note) -> Iterator[Parsed]:
    first, second, *_ = map(str.strip, lines.peek().lstrip().split("\n", 2))
    lists_expected = mapping.unpack or layout.fields[0].startswith("[")
    one_list = first.startswith("[{") and not second.startswith("{") and not lists_expected
    if one_list or first == "[" or (first == "{" and second.startswith('"')):
        raise FileError(_ONE_A_LINE)
    exported = SavedMessage.is_one(first)
    try:
        paths.check([] if exported else layout.fields)
    except ValueError as error:
        raise Unsettled(f"in a file, the topic, key and headers are fields: {error}") from error
    parser = MessageParser(mapping, None if exported else layout)
    while lines.peek():
        line, text = lines.block()
        values = pc.split_pattern(pa.array([text]), "\n").values
        there = np.flatnonzero(pc.binary_length(pc.ascii_trim_whitespace(values)))
        messages = Messages("", values.take(there).view(pa.binary()), there + line, np.full(len(there), NO_TIME))
        if line == 1 and not exported and (unseen := parser.unseen(messages)):
            note(f"[input] names {', '.join(map(str, unseen))}, which none of the first lines has")
        events, refused, skipped = parser.parse_saved(messages) if exported else parser.parse(messages)
        events.received[:] = 0
        yield Parsed(events, [refusal._replace(at=int(messages.offsets[refusal.at])) for refusal in refused], skipped)
