"""Paths to fields, such as `body.units[].result`, and the tree that several of them make."""

import functools
import itertools
import re
from collections.abc import Iterable
from typing import TypeAlias

EACH = -1
LAST_INDEX = 999

Path: TypeAlias = tuple[str | int, ...]  # an object's key, a list's index, or EACH
Tree: TypeAlias = dict[str | int, "Tree"]

_STEP = re.compile(r"\[(\d*)\]|((?:\\.|(?!\[\d*\])[^.\\])+)")


@functools.lru_cache(4096)
def parse(text: str) -> Path:
    return tuple(re.sub(r"\\(.)", r"\1", key) if key else int(index or EACH) for index, key in _STEP.findall(text))


def lists_of(path: Path) -> Path:
    """The path up to its last `[]`: each item there is one row."""
    return path[: max((i + 1 for i, step in enumerate(path) if step == EACH), default=0)]


def tree(paths: Iterable[Path]) -> Tree:
    root: Tree = {}
    for path in paths:
        node = root
        for step in path:
            node = node.setdefault(step, {})
    return root


def check(texts: Iterable[str]) -> None:
    """Raise ValueError unless one message can hold all these fields."""
    paths = {text: parse(text) for text in texts}
    for text, path in paths.items():
        if not path:
            raise ValueError(f"{text!r} names no field")
        if any(isinstance(step, int) and step > LAST_INDEX for step in path):
            raise ValueError(f"{text!r}: an index is at most {LAST_INDEX}")
    for (text, path), (other_text, other) in itertools.combinations(paths.items(), 2):
        if _clash(path, other):
            raise ValueError(f"{text!r} and {other_text!r} cannot both be fields of one message; correct one")
    lists = sorted({lists_of(path): text for text, path in paths.items()}.items(), key=lambda item: len(item[0]))
    for (outer, text), (inner, other_text) in itertools.pairwise(lists):
        if inner[: len(outer)] != outer:
            raise ValueError(f"{text!r} and {other_text!r} go through different lists; use [] on one list only")


def _clash(one: Path, other: Path) -> bool:
    for a, b in zip(one, other, strict=False):
        if a != b:
            return type(a) is not type(b) or EACH in (a, b)
    return len(one) != len(other)
