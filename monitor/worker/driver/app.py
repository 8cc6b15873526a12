"""Faust's application, with the worker's consumer in it."""

from functools import partial
from typing import Any, Protocol

import aiokafka
import faust
from aiokafka import TopicPartition
from aiokafka.protocol.metadata import MetadataRequest
from faust.assignor import PartitionAssignor
from faust.tables import TableManager
from faust.transport.drivers import aiokafka as stock

from monitor.worker.driver.consumer import Consumer


class GroupMember(Protocol):
    """What the worker is told about its place in the group, in this order. A rebalance may cut in at any point."""

    async def release(self) -> None: ...

    def assigned(self, partitions: set[TopicPartition], continuous: bool) -> None: ...

    def recovered(self) -> None: ...

    def wanted_topics(self) -> set[str]: ...


class _Assignor(PartitionAssignor):
    @property
    def _metadata(self) -> Any:
        """Ask to keep shards only. Inputs have no state, and Faust would hand out those of a topic that has shrunk."""
        changelogs = self.app.tables.changelog_topics
        self._assignment.actives = {name: own for name, own in self._assignment.actives.items() if name in changelogs}
        return super()._metadata


class _Tables(TableManager):
    async def on_start(self) -> None:
        """Faust would first sleep for a second, in case a table is still to be declared."""
        await self._update_channels()
        await self.recovery.start()


class _Transport(stock.Transport):
    Consumer = Consumer


class App(faust.App):
    consumer: Consumer
    tables: TableManager

    def __init__(self, group: str, member: GroupMember, **settings: Any) -> None:
        # By default every look at a topic asks the broker to create it, which would bring back a deleted input.
        aiokafka.client.MetadataRequest = partial(MetadataRequest, allow_auto_topic_creation=False)
        super().__init__(group, PartitionAssignor=_Assignor, TableManager=_Tables, **settings)
        self.member = member

    @property
    def failure(self) -> BaseException | None:
        """Why Faust has stopped working, if it has."""
        services = self, self.producer, self.consumer, self.consumer._thread, self.tables.recovery
        return next((service.crash_reason for service in services if service.crash_reason), None)

    def _new_transport(self) -> _Transport:
        return _Transport(self.conf.broker_consumer, self)

    def _create_directories(self) -> None:
        """Nothing is kept on disk."""

    def on_rebalance_end(self) -> None:
        super().on_rebalance_end()
        self.member.recovered()
