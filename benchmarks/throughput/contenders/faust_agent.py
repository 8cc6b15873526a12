"""The agent of Faust's tutorial: one event at a time into a table, here with uvloop and msgspec."""

import asyncio

import faust
import job
import uvloop

asyncio.set_event_loop(uvloop.new_event_loop())
app = faust.App(
    job.NAME,
    broker=f"kafka://{job.BOOTSTRAP}",
    store="memory://",
    topic_partitions=4,
    producer_linger=0.05,
    web_enabled=False,
)
events = app.topic(job.TOPIC, value_serializer="raw")
table = app.Table("state", default=int)
progress = job.Progress()


@app.agent(events)
async def judge(stream):
    async for value in stream:
        event = job.decode(value)
        table[event.machine] = job.step(table[event.machine], event.result)
        progress.done += 1


faust.Worker(app, loglevel="warning", quiet=True, redirect_stdouts=False).execute_from_commandline()
