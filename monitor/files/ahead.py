"""Reading ahead in a thread. Arrow and the core's kernel release the GIL, so the stages overlap."""

from collections.abc import Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from typing import TypeVar

T = TypeVar("T")


@contextmanager
def ahead(items: Iterable[T], worthwhile: bool) -> Iterator[Iterator[T]]:
    """Makes the next item while the caller works on this one. Leaving waits for the item in hand."""
    with ThreadPoolExecutor(1) as thread:
        yield _in_turn(iter(items), thread) if worthwhile else iter(items)


def _in_turn(items: Iterator[T], thread: ThreadPoolExecutor) -> Iterator[T]:
    coming = thread.submit(next, items, None)
    while (item := coming.result()) is not None:
        coming = thread.submit(next, items, None)
        yield item
