"""GET /metrics and GET /health. Nothing here changes anything."""

import asyncio

from aiohttp import web

from monitor.config import Config
from monitor.metrics.export import CONTENT_TYPE, render
from monitor.metrics.worker import WorkerMetrics
from monitor.worker.problems import Problems
from monitor.worker.worker import Worker


class HttpServer:
    """It answers from the start, while there is no worker yet because Kafka is away."""

    def __init__(self, config: Config, metrics: WorkerMetrics) -> None:
        self.config, self.metrics = config, metrics
        self.problems = Problems(config.kafka)
        self.worker: Worker | None = None
        self._scraping: asyncio.Task[bytes] | None = None

    async def start(self) -> None:
        app = web.Application()
        app.add_routes([web.get("/metrics", self._metrics), web.get("/health", self._health)])
        runner = web.AppRunner(app, access_log=None)
        await runner.setup()
        await web.TCPSite(runner, *self.config.http.address).start()

    async def _metrics(self, request: web.Request) -> web.Response:
        """Scrapes that overlap share one answer. Queued, those that had timed out would make all later ones late."""
        self._scraping = self._scraping or asyncio.create_task(self._scrape())
        return web.Response(body=await asyncio.shield(self._scraping), headers={"Content-Type": CONTENT_TYPE})

    async def _scrape(self) -> bytes:
        try:
            worker = self.worker
            statuses, tracks = worker.judging.statuses(self.config.limits.exported_tracks) if worker else ((), 0)
            for stage, records in (worker.lag() if worker else {}).items():
                self.metrics.lag.labels(stage).set(records)
            self.metrics.set_problems(self._problems())
            return await asyncio.to_thread(render, self.metrics, statuses, tracks)
        finally:
            self._scraping = None

    async def _health(self, request: web.Request) -> web.Response:
        """The code is 503 only where the worker makes no progress. A restart does nothing for a missing topic."""
        worker, problems = self.worker, self._problems()
        facts: dict[str, object] = {"problems": problems} if problems else {}
        if worker and worker.progress:
            status = "stalled" if not worker.healthy else "ok" if worker.running else "rebalancing"
            facts |= {"shards": sorted(worker.judging.shards), "topics": sorted(worker.inputs), "lag": worker.lag()}
        else:
            status = "starting"
        if "unreachable" in problems or (problems and status == "ok"):
            status = next(iter(problems))
        return web.json_response({"status": status, **facts}, status=200 if worker and worker.healthy else 503)

    def _problems(self) -> dict[str, str]:
        problems = self.problems.current()
        if self.worker and self.worker.healthy:  # one question went unanswered, but fetches work
            problems.pop("unreachable", None)
        return problems
