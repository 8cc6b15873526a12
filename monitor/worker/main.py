"""The worker as a process: start, wait for a signal or a failure, stop."""

import asyncio
import ctypes
import gc
import logging
import platform
import signal
import sys

import pyarrow as pa
import uvloop
from aiokafka.errors import (
    GroupAuthorizationFailedError,
    InvalidSessionTimeoutError,
    KafkaError,
    TopicAuthorizationFailedError,
)

from monitor.broker.errors import BrokerError, Unreachable, missing_acl
from monitor.broker.settings import Kafka
from monitor.config import Config
from monitor.core.plant import warm_up
from monitor.metrics.worker import WorkerMetrics
from monitor.worker.fetched import Fetched, batch_of
from monitor.worker.http import HttpServer
from monitor.worker.logs import start_logging
from monitor.worker.problems import Problems
from monitor.worker.topics import Topics
from monitor.worker.worker import Worker

log = logging.getLogger(__name__)

STOP_TIMEOUT, LEAVE_TIMEOUT = 25.0, 3.0  # seconds
M_TRIM_THRESHOLD, M_MMAP_THRESHOLD, M_ARENA_MAX = -1, -3, -8  # from malloc.h


class CannotListen(Exception):
    """The message is fit to show to the user."""


class WrongSetting(BrokerError):
    """The broker does not allow a value of the [kafka] table."""


def run(config: Config) -> None:
    """Returns after SIGTERM or SIGINT. Faust's threads outlive it, so the caller must end the process."""
    start_logging()
    _tune_interpreter()
    asyncio.set_event_loop_policy(uvloop.EventLoopPolicy())  # for Faust's consumer thread as well
    try:
        asyncio.new_event_loop().run_until_complete(_serve(config))
    finally:
        logging.disable()  # or those threads could bury the reason for the end under their own complaints


def _tune_interpreter() -> None:
    # A round makes some objects for each message, and frees them by itself.
    gc.freeze()
    gc.set_threshold(200_000, 5, 20)
    # A round gives the interpreter up at each array operation, and must not wait long for a scrape to hand it back.
    sys.setswitchinterval(0.0001)
    if platform.libc_ver()[0] == "glibc":  # it would return each fetch's buffers to the system, and fault them in again
        pa.set_memory_pool(pa.system_memory_pool())  # so that Arrow and NumPy reuse each other's free memory
        mallopt = ctypes.CDLL(None).mallopt
        mallopt(M_MMAP_THRESHOLD, 32 << 20)
        mallopt(M_TRIM_THRESHOLD, 128 << 20)
        mallopt(M_ARENA_MAX, 1)  # or each thread would keep free memory of its own


async def _serve(config: Config) -> None:
    loop, stop = asyncio.get_running_loop(), asyncio.Event()
    for each in signal.SIGTERM, signal.SIGINT:
        loop.add_signal_handler(each, stop.set)
    stopped = asyncio.create_task(stop.wait())
    metrics = WorkerMetrics(config.limits.exported_tracks)
    metrics.shards.set(config.kafka.shards)
    server = HttpServer(config, metrics)
    try:
        await server.start()
    except OSError as error:
        fix = "give each worker its own [http] bind, or MONITOR_HTTP_BIND"
        raise CannotListen(f"cannot listen on {config.http.bind}: {error.strerror}: {fix}") from None
    log.info("metrics at %s/metrics", config.http.url)
    starting = asyncio.create_task(_start(config, metrics, server.problems))
    await asyncio.wait([starting, stopped], return_when=asyncio.FIRST_COMPLETED)
    if starting.done():
        server.worker = starting.result()
        await _work(server.worker, stopped)


async def _start(config: Config, metrics: WorkerMetrics, problems: Problems) -> Worker:
    compiled = asyncio.create_task(asyncio.to_thread(compile_all))
    while True:
        try:
            topics = await asyncio.to_thread(Topics, config.kafka)
            await asyncio.to_thread(topics.prepare, config.history is not None)
            inputs = await topics.inputs()
            break
        except Unreachable as error:
            log.warning("waiting for Kafka: %s", error)
            problems.unreachable = str(error)
            await asyncio.sleep(1)
    problems.see_inputs(inputs)
    await compiled
    return Worker(config, topics, inputs, metrics, problems)


def compile_all() -> None:
    """Load the compiled code, or compile it on a first run, before others wait for this worker."""
    warm_up()
    Fetched.of(0, 1, batch_of([(0, 0, None, b"")], 0) * 2).unpack().messages()


async def _work(worker: Worker, stopped: asyncio.Future) -> None:
    worker.start()
    await asyncio.wait([worker.failed, stopped], return_when=asyncio.FIRST_COMPLETED)
    if not worker.failed.done():
        log.info("stopping")
        stopping: asyncio.Future = asyncio.create_task(worker.stop())
        await asyncio.wait([worker.failed, stopping], timeout=STOP_TIMEOUT, return_when=asyncio.FIRST_COMPLETED)
        if not stopping.done():
            log.warning("stopped without a last snapshot: the next worker will make up for it from the log")
    failure = worker.failed.result() if worker.failed.done() else None
    # However leaving goes, the others take over once the session times out.
    await asyncio.wait([asyncio.gather(worker.app.consumer.leave(), return_exceptions=True)], timeout=LEAVE_TIMEOUT)
    if failure:
        raise _explained(worker.kafka, failure)


def _explained(kafka: Kafka, error: BaseException) -> BaseException:
    if isinstance(error, GroupAuthorizationFailedError):
        return missing_acl(kafka, "Read", "group", kafka.group)
    if isinstance(error, TopicAuthorizationFailedError) and error.args:
        return missing_acl(kafka, "Read", "topic", error.args[0])
    if isinstance(error, InvalidSessionTimeoutError):
        return WrongSetting(
            f"Kafka refuses session_timeout = {kafka.session_timeout:g}: set it under [kafka] between the broker's "
            "group.min.session.timeout.ms and group.max.session.timeout.ms, by default from 6 to 1800 seconds"
        )
    if isinstance(error, KafkaError):
        return BrokerError(f"Kafka at {kafka.bootstrap} failed: {error}")
    return error
