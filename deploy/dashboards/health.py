"""The monitor itself."""

from grafana_foundation_sdk.models.dashboard import Dashboard

from deploy.dashboards.panels import Line, board, graph


def health() -> Dashboard:
    parts = ["Flow", *_flow(), "Input", *_input(), "Workers", *_workers(), "State", *_state()]
    return board("health", "Monitor health", "Whether the monitor keeps up, and what it refuses.", [], parts)


def _rate(counter: str, by: str = "") -> str:
    return f"sum by ({by}) (rate(monitor_{counter}_total[$__rate_interval]))"


def _quantiles(histogram: str) -> list[Line]:
    buckets = f"sum by (le) (rate(monitor_{histogram}_seconds_bucket[$__rate_interval]))"
    return [Line(f"histogram_quantile({share / 100}, {buckets})", f"p{share}") for share in (50, 99)]


def _flow() -> list:
    lag = "sum by (stage) (monitor_lag_records)"
    return [
        graph("Throughput", "Events applied to tracks each second.", "ops", Line(_rate("events"), "events")),
        graph("Lag", "Input messages that wait for route, and packets for judge.", "short", Line(lag, "{{stage}}")),
        graph("Latency", "From reading an event until it is judged.", "s", *_quantiles("latency")),
        graph(
            "Decisions",
            "Decisions that each kind has had since the workers started.",
            "short",
            Line("sum by (kind) (monitor_decisions_total)", "{{kind}}"),
        ),
    ]


def _input() -> list:
    return [
        graph(
            "Invalid input",
            "Sent to the invalid topic since the workers started.",
            "short",
            Line("sum by (reason) (monitor_invalid_total)", "{{reason}}"),
            width=8,
        ).no_value("None"),
        graph(
            "Left out on purpose",
            "Repeats, retests, counter intervals, and messages that the input mapping skips, each second.",
            "ops",
            Line(_rate("repeats"), "repeats"),
            Line(_rate("retests"), "retests"),
            Line(_rate("skipped_intervals"), "counter intervals"),
            Line(_rate("skipped"), "skipped"),
            width=8,
        ),
        graph(
            "Lost input",
            "Messages that Kafka deleted before they were read, since the workers started.",
            "short",
            Line("sum(monitor_lost_messages_total)", "lost", colour="red"),
            width=8,
        ),
        graph(
            "Stalled input",
            "Workers that cannot reach the broker or the registry, miss a topic, or wait for a transaction.",
            "short",
            Line("sum by (problem) (monitor_problem)", "{{problem}}"),
            width=8,
        ),
        graph(
            "Id window",
            "How far back ids are remembered. Most events that are resent later than this count twice.",
            "s",
            Line("min(monitor_id_window_age_seconds)", "age"),
            width=8,
        ).no_value("No event has an id"),
        graph(
            "Skewed clocks",
            "The ten machines whose clocks are furthest from the monitor's.",
            "s",
            Line("topk(10, abs(max by (machine) (monitor_clock_skew_seconds)))", "{{machine}}"),
            width=8,
        ).no_value("None"),
    ]


def _workers() -> list:
    def each(title: str, about: str, unit: str, query: str):
        return graph(title, about, unit, Line(f"{query} and on (instance) monitor_shards", "{{instance}}"), width=6)

    return [
        graph(
            "Shards",
            "The shards of each worker. Together they must make up all.",
            "short",
            Line("monitor_shards_owned", "{{instance}}"),
            Line("max(monitor_shards)", "all", True, "text"),
            width=6,
        ),
        each("Rebalances", "Since each worker started. A steady rise is a fault.", "short", "monitor_rebalances_total"),
        each(
            "Processor", "Near 100 %, add a worker.", "percentunit", "rate(process_cpu_seconds_total[$__rate_interval])"
        ),
        each("Memory", "Resident memory of each worker.", "bytes", "process_resident_memory_bytes"),
    ]


def _state() -> list:
    return [
        graph(
            "Checkpoint age",
            "Time since each worker's last snapshot. It also grows while nothing arrives, which is harmless.",
            "s",
            Line("time() - (monitor_last_checkpoint_timestamp_seconds > 0)", "{{instance}}"),
        ),
        graph("Checkpoint duration", "Time to write one shard's snapshot.", "s", *_quantiles("checkpoint_duration")),
        graph(
            "Tracks",
            "Tracks held, shown in the metrics, and forgotten since the workers started.",
            "short",
            Line("sum(monitor_tracks)", "held"),
            Line("sum(monitor_exported_tracks)", "exported"),
            Line("sum(monitor_evicted_tracks_total)", "evicted", colour="red"),
        ),
        graph(
            "Scrape duration",
            "A scrape fails at 10 s. Well before that, add a worker or lower limits.exported_tracks.",
            "s",
            Line("scrape_duration_seconds and on (instance) monitor_shards", "{{instance}}"),
        ),
    ]
