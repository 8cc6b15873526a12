"""Reads the history and decisions topics into the store. Workers never wait for it: Kafka holds the backlog."""

import logging
import threading
import time
from collections.abc import Callable
from datetime import datetime, timedelta
from pathlib import Path
from typing import NamedTuple

from confluent_kafka import Message
from msgspec.structs import replace

from monitor.config import Config
from monitor.history import upkeep
from monitor.history.folder import Gap
from monitor.history.names import HistoryError
from monitor.history.queries import History
from monitor.history.store import Store
from monitor.history.subscription import Subscription, Take
from monitor.pipeline import recording

log = logging.getLogger(__name__)

RECORDS = 32  # of the history topic, in one poll
DECISIONS = 10_000
POLL_SECONDS = 0.1
# How long rows may wait in memory. With a backlog, larger files save more than promptness is worth.
DECISION_SECONDS, EVENT_SECONDS, BACKLOG_SECONDS = 0.25, 1.0, 10.0
INDEX_SECONDS = 30.0


class Health(NamedTuple):
    problem: str | None  # a sentence for the user
    caught_up: bool  # both topics have been read to their ends, and that is stored
    lag: int  # records that wait in Kafka
    stored_at: datetime | None  # the last write of anything new


class Follower:
    """`run` it in a thread of its own; any thread may call `health` and `stop`, and query `history`."""

    def __init__(self, config: Config) -> None:
        if config.history is None:
            raise HistoryError('nothing is recorded: add [history] with path = "history", and restart the workers')
        self._keep = timedelta(seconds=min(config.history.keep_seconds, 1e12))
        self._store = store = Store(Path(config.history.path))
        self.history = History(store.path)
        kafka = config.kafka
        self._events = Subscription(kafka, kafka.history, lambda n: store.shard(n).progress, self._lose_events)
        self._decisions = Subscription(kafka, kafka.decisions, lambda _: store.decisions.progress, self._lose_decisions)
        self._stopping = threading.Event()
        self._flushed = self._decisions_flushed = 0.0
        self._stored_at: datetime | None = None
        self._caught_up = self._has_all_decisions = False
        self._write_problem: str | None = None
        self._upkeep_problem: str | None = None

    def run(self) -> None:
        """Until `stop`. No failure ends it: `health` tells of them, and it keeps trying."""
        tidying = threading.Thread(target=self._keep_tidy, name="history-upkeep")
        tidying.start()
        try:
            while not self._stopping.is_set():
                self._step()
            self._flush(self._store.flush)
        finally:
            self._stopping.set()
            tidying.join()
            self._events.close()
            self._decisions.close()
            self._store.close()

    def stop(self) -> None:
        self._stopping.set()

    def health(self) -> Health:
        problem = self._write_problem or self._decisions.problem or self._events.problem or self._upkeep_problem
        return Health(problem, self._caught_up, self._events.lag + self._decisions.lag, self._stored_at)

    def _step(self) -> None:
        store, said = self._store, self.health().problem
        if not store.decisions.is_full:
            self._read(self._decisions, self._take_decisions, 0, DECISIONS)
        if store.is_full:
            self._stopping.wait(POLL_SECONDS)
        else:
            self._read(self._events, self._take_records, POLL_SECONDS, RECORDS)
        if flush := self._due():
            self._flush(flush)
        if (problem := self.health().problem) and problem != said:
            log.error("%s", problem)

    def _due(self) -> Callable[[], None] | None:
        """What to write now, if anything."""
        store, now = self._store, time.monotonic()
        decided = store.decisions.changed and now - self._decisions_flushed >= DECISION_SECONDS
        if self._write_problem:
            return store.flush if now - self._flushed >= EVENT_SECONDS else None
        if store.is_full:
            return store.flush_fullest
        if self._events.lag <= RECORDS:
            return store.flush if decided or now - self._flushed >= EVENT_SECONDS else None
        if now - self._flushed >= BACKLOG_SECONDS:
            return store.flush
        return store.decisions.flush if decided else None

    def _read(self, subscription: Subscription, take: Take, timeout: float, most: int) -> int:
        try:
            return subscription.read(take, timeout, most)
        except Exception as error:  # the offsets have not moved, so a later release can still take these records
            subscription.fail(f"cannot take in {subscription.topic}: {error}")
            return 0

    def _take_records(self, messages: list[Message]) -> None:
        for message in messages:
            if rows := recording.decode(message.value()):
                self._store.shard(message.partition() or 0).add(rows)

    def _take_decisions(self, messages: list[Message]) -> None:
        if messages:
            self._store.decisions.add([message.value() or b"" for message in messages])

    def _lose_events(self, partition: int, gap: Gap) -> None:
        progress = self._store.shard(partition).progress
        progress.unread = replace(gap, shard=partition, after=progress.received)

    def _lose_decisions(self, _: int, gap: Gap) -> None:
        self._store.decisions.progress.gaps.append(replace(gap, before=self._store.clock()))

    def _flush(self, flush: Callable[[], None]) -> None:
        """What cannot be written stays in memory, and once that is full, in Kafka."""
        store, changed = self._store, self._store.changed
        try:
            flush()
            self._write_problem = None
            self._stored_at = store.clock() if changed else self._stored_at
        except OSError as error:
            self._write_problem = (
                f"cannot write the history in {store.path}: {error.strerror}. "
                "Make room, or shorten `keep`; nothing is lost while Kafka still has it"
            )
        except Exception as error:  # a thread that died would look like a plant with nothing to report
            self._write_problem = f"cannot write the history in {store.path}: {error}"
        self._decisions_flushed = time.monotonic()
        self._flushed = self._decisions_flushed if flush == store.flush else self._flushed
        self._has_all_decisions = self._decisions.caught_up and not store.decisions.changed
        self._caught_up = self._has_all_decisions and self._events.caught_up and not store.changed

    def _keep_tidy(self) -> None:
        """In a second thread, so that no decision waits for a merge."""
        busy, indexed = False, time.monotonic()
        while not self._stopping.wait(0 if busy else 1):
            try:
                busy = self._has_all_decisions and upkeep.expire_some(self._store, self.history, self._keep)
                busy = busy or upkeep.merge_some(self._store, self._keep, hurried=self._events.lag > RECORDS)
                if time.monotonic() - indexed >= INDEX_SECONDS:
                    indexed = time.monotonic()
                    self._store.save_indexes()
                self._upkeep_problem = None
            except Exception as error:
                busy, self._upkeep_problem = False, f"cannot merge or expire files in {self._store.path}: {error}"
