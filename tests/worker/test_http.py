import asyncio
import itertools

from monitor.config import loads
from monitor.metrics.worker import WorkerMetrics
from monitor.worker import http


def test_scrapes_that_overlap_share_one_answer_even_if_the_first_gives_up(monkeypatch):
    renders = itertools.count(1)
    monkeypatch.setattr(http, "render", lambda *_: b"%d" % next(renders))

    async def scrapes():
        server = http.HttpServer(loads(""), WorkerMetrics())
        first, *others = (asyncio.create_task(server._metrics(None)) for _ in range(3))
        await asyncio.sleep(0)
        first.cancel()
        return [answer.body for answer in [*await asyncio.gather(*others), await server._metrics(None)]]

    assert asyncio.run(scrapes()) == [b"1", b"1", b"2"]
