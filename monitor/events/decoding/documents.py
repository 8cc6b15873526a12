"""A batch of decoded messages, seen as rows and columns."""

import functools
import itertools
from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from monitor.core.events import Refusal
from monitor.events.mapping import paths
from monitor.events.mapping.paths import EACH, Path, Tree


class Documents:
    """Decoded messages as rows: one for each message, or for each item of the list that the fields go through."""

    def __init__(
        self,
        tree: Tree,
        rows_at: Path,
        unseen: set[Path],
        documents: list[Any],
        failed: list[int],
        refused: dict[int, Refusal],
    ) -> None:
        """`unseen` are fields that no message has. `failed` includes the index of every document that is None."""
        self._tree, self._unseen = tree, unseen
        failed = [at for at in failed if documents[at] is None]
        self.refused = refused
        self.tombstones = [at for at in failed if at not in refused]
        self.messages = np.delete(np.arange(len(documents)), failed) if failed else np.arange(len(documents))
        self._values: dict[Path, list[Any]] = {(): [d for d in documents if d is not None] if failed else documents}
        self._parents: dict[Path, NDArray[np.int64]] = {}  # for each item of a list, the index of its owner
        self._at(rows_at)
        index = self._index(())
        self.origin = self.messages if index is None else self.messages[index]

    def get(self, field: str) -> tuple[list[Any], NDArray[np.int64] | None] | None:
        """A field's values, with each row's index into them if it lies outside the list. None if it has none."""
        path = paths.parse(field)
        if path in self._unseen:
            return None
        values = self._at(path)
        if not values or (values[0] is None and values[-1] is None and values.count(None) == len(values)):
            return None
        return values, self._index(paths.lists_of(path))

    def _index(self, level: Path) -> NDArray[np.int64] | None:
        index = None
        for path in sorted(self._parents, key=len, reverse=True):
            if len(path) > len(level):
                index = self._parents[path] if index is None else self._parents[path][index]
        return index

    def _at(self, path: Path) -> list[Any]:
        if path not in self._values:
            owners, node = self._at(path[:-1]), self._tree
            for step in path[:-1]:
                node = node[step]
            step = path[-1]
            self._values[path] = self._items(path, owners) if step == EACH else pick(owners, attribute(node, step))
        return self._values[path]

    def _items(self, path: Path, owners: list[Any]) -> list[Any]:
        lists = [items or [None] for items in owners]  # an empty list is still a row, to be filtered or refused
        self._parents[path] = np.repeat(np.arange(len(lists)), np.fromiter(map(len, lists), np.int64, len(lists)))
        return list(itertools.chain.from_iterable(lists))


@functools.cache
def _picker(name: str) -> Callable[[list[Any]], list[Any]]:
    """Compiled, since a comprehension is twice as fast as attrgetter. The name is ours: `f` and a number."""
    return eval(f"lambda owners: [owner.{name} for owner in owners]")


def pick(owners: list[Any], name: str) -> list[Any]:
    try:
        return _picker(name)(owners)
    except AttributeError:
        return [getattr(owner, name, None) for owner in owners]


def attribute(node: Tree, step: str | int) -> str:
    """Under which name the decoder keeps a step; a key of JSON need not be a Python name."""
    return f"f{step if isinstance(step, int) else list(node).index(step)}"
