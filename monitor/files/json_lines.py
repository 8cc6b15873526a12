"""JSON Lines: each line is parsed as a Kafka message would be."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np

from monitor.core.events import NO_TIME
from monitor.events.mapping import Layout, Mapping, paths
from monitor.events.messages import MessageParser, Messages, Parsed
from monitor.files.errors import FileError, Note, Unsettled
from monitor.files.opening import Lines

_ONE_A_LINE = "JSON must have one event a line; `jq -c '.[]'` makes that of a list, and `jq -c .` of indented text"


def is_json(head: str, path: Path) -> bool:
    top = [line.strip() for line in head.split("\n", 20)[:20]]
    named = any(suffix.lower() in (".jsonl", ".ndjson", ".json") for suffix in path.suffixes)
    return named or any(line.startswith(('{"', '{ "', '[{"')) or line == "{" for line in top)


class JsonLines:
    def __init__(self, lines: Lines, head: str, layout: Layout, mapping: Mapping, note: Note) -> None:
        try:
            paths.check(layout.fields)
        except ValueError as error:
            raise Unsettled(f"in a file, the topic, key and headers are fields: {error}") from error
        top = [line.strip() for line in head.lstrip().split("\n", 2)[:2]]
        one_list = top[0].startswith("[{") and not top[1].startswith("{") and not layout.fields[0].startswith("[")
        if one_list or top[0] == "[" or (top[0] == "{" and top[1].startswith('"')):
            raise FileError(_ONE_A_LINE)
        self._lines, self._head, self._parser = lines, head, MessageParser(mapping, layout)
        self._note = note

    def __iter__(self) -> Iterator[Parsed]:
        text, line = self._head, 1
        while text:
            values: list = text.encode().split(b"\n")[:-1]
            numbers = np.arange(line, line + len(values))
            line += len(values)
            if not all(map(bytes.strip, values)):
                numbers = numbers[[bool(value.strip()) for value in values]]
                values = [value for value in values if value.strip()]
            messages = Messages("", values, numbers, np.full(len(values), NO_TIME))
            if text is self._head and (unseen := self._parser.unseen(messages)):
                self._note(f"[input] names {', '.join(map(str, unseen))}, which none of the first lines has")
            events, refused, skipped = self._parser.parse(messages)
            events.received[:] = 0
            yield Parsed(events, [refusal._replace(at=int(numbers[refusal.at])) for refusal in refused], skipped)
            text = self._lines.block()
