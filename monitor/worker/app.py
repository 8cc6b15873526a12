"""The Faust application: its settings, its two agents and its table."""

import asyncio
import logging
from collections.abc import Awaitable, Callable
from typing import Any

import faust
import faust.auth
from aiokafka.abc import AbstractTokenProvider
from aiokafka.errors import KafkaConnectionError

from monitor.broker import security
from monitor.broker.errors import BrokerError
from monitor.broker.settings import Kafka
from monitor.broker.tokens import current_token
from monitor.worker.driver import App, GroupMember
from monitor.worker.table import SnapshotTable
from monitor.worker.topics import MAX_RECORD_BYTES

log = logging.getLogger(__name__)

NEVER = 365 * 86400.0


def make_app(kafka: Kafka, member: GroupMember) -> App:
    return App(
        kafka.group,
        member,
        loop=asyncio.get_running_loop(),
        broker=[f"kafka://{address}" for address in kafka.servers],
        broker_client_id="line-monitor",
        broker_credentials=_credentials(kafka),
        broker_session_timeout=kafka.session_timeout,
        broker_heartbeat_interval=min(1.0, kafka.session_timeout / 4),
        broker_request_timeout=kafka.session_timeout + 20,
        broker_commit_interval=NEVER,  # the worker commits
        producer_acks=-1,
        producer_request_timeout=15.0,
        producer_max_batch_size=1 << 18,
        producer_max_request_size=MAX_RECORD_BYTES,
        Table=SnapshotTable,
        store="memory://",
        table_standby_replicas=0,
        recovery_consistency_check=False,  # it would object to `SnapshotTable.persisted_offset`
        stream_recovery_delay=0,
        stream_wait_empty=False,
        topic_allow_declare=False,  # Faust would not check a topic that exists
        topic_disable_leader=True,
        web_enabled=False,  # it would serve the table to anyone
    )


def make_table(app: App, kafka: Kafka, in_memory: Callable[[int], bool]) -> SnapshotTable:
    raw: dict[str, Any] = {"key_type": bytes, "value_type": bytes}
    changelog = app.topic(kafka.snapshots, partitions=kafka.shards, acks=False, allow_empty=True, **raw)
    table = app.Table("snapshots", partitions=kafka.shards, changelog_topic=changelog, recovery_buffer_size=8, **raw)
    assert isinstance(table, SnapshotTable)
    table.in_memory = in_memory
    return table


class Agent:
    """A Faust agent whose stream is whole rounds of work. What a round raises reaches its caller."""

    def __init__(self, app: App, name: str) -> None:
        self._channel: Any = app.channel(maxsize=1)

        @app.agent(self._channel, name=name)
        async def work(rounds: faust.StreamT) -> None:
            async for step, done in rounds:
                try:
                    done.set_result(await step())
                except Exception as error:
                    done.set_exception(error)

    async def do(self, step: Callable[[], Awaitable[None]]) -> None:
        done = asyncio.get_running_loop().create_future()
        await self._channel.put((step, done))
        await done


class _TokenProvider(AbstractTokenProvider):
    """aiokafka asks it for each new connection."""

    def __init__(self, kafka: Kafka) -> None:
        self._kafka = kafka

    async def token(self) -> str:
        try:
            return (await asyncio.to_thread(current_token, self._kafka)).value
        except BrokerError as error:
            log.warning("%s", error)
            raise KafkaConnectionError(str(error)) from None  # the one error after which aiokafka tries again

    def extensions(self) -> dict[str, str]:
        return self._kafka.extensions


def _credentials(kafka: Kafka) -> faust.auth.Credentials | None:
    context = security.ssl_context(kafka)
    if kafka.sasl == "OAUTHBEARER":
        return faust.auth.OAuthCredentials(oauth_cb=_TokenProvider(kafka), ssl_context=context)
    if kafka.sasl:  # the context must be in here: with SASL Faust ignores the app's, and sends in the clear
        login = {"username": kafka.username, "password": security.password(kafka)}
        return faust.SASLCredentials(**login, mechanism=kafka.sasl, ssl_context=context)
    return faust.SSLCredentials(context) if context else None
