"""The figures behind `/metrics`. Loaded only if that is served."""

import hmac
from contextlib import suppress

import prometheus_client as prometheus
from prometheus_client.core import GaugeMetricFamily
from prometheus_client.registry import Collector

from evalshelf.contracts.errors import Unauthorized, Unavailable
from evalshelf.services import backlog
from evalshelf.store.database import Database
from evalshelf.web.journal import Entry

_SECONDS = 0.01, 0.05, 0.1, 0.5, 1, 5, 30
_OF_DATABASE = {
    "jobs_waiting": "Jobs that no worker holds.",
    "jobs_running": "Jobs that a worker holds.",
    "deliveries_waiting": "Events that a webhook has yet to take.",
    "monitor_traces_waiting": "Traces that a monitor has yet to score.",
    "database_size_bytes": "The size of the database.",
}


class _Gauges(Collector):
    def __init__(self, values: dict[str, int]) -> None:
        self._values = values

    def collect(self) -> list[GaugeMetricFamily]:
        """A figure that is not known is left out, and never 0."""
        up = GaugeMetricFamily("evalshelf_database_up", "Whether it answers.", bool(self._values))
        known = self._values.items()
        return [up, *(GaugeMetricFamily(f"evalshelf_{name}", _OF_DATABASE[name], n) for name, n in known)]


class Meters:
    media_type = prometheus.CONTENT_TYPE_PLAIN_0_0_4

    def __init__(self, token: str) -> None:
        self._token, self._registry = token, prometheus.CollectorRegistry()
        prometheus.disable_created_metrics()  # type: ignore[no-untyped-call]
        prometheus.ProcessCollector(registry=self._registry)

        def counter(name: str, meaning: str, *labels: str) -> prometheus.Counter:
            return prometheus.Counter(f"evalshelf_{name}", meaning, labels, registry=self._registry)

        self._requests = counter("requests", "Requests that have ended.", "method", "route", "status")
        self._refusals = counter("refusals", "Requests that got an error.", "reason")
        self._taken = counter("ingest_accepted", "Spans, log records and points that OTLP took.", "signal")
        self._rejected = counter("ingest_rejected", "Those that it left out of a request.", "signal")
        self._seconds = prometheus.Histogram(
            "evalshelf_request_duration_seconds",
            "Until the answer was sent.",
            ["route"],
            buckets=_SECONDS,
            registry=self._registry,
        )
        # A rate needs the 0 before the first.
        for reason in ("unavailable", "internal", "unauthorized", "too_large"):
            self._refusals.labels(reason)
        for signal in ("traces", "logs"):
            self._taken.labels(signal)
            self._rejected.labels(signal)

    def count(self, entry: Entry) -> None:
        self._requests.labels(entry.method, entry.route, entry.status).inc()
        self._seconds.labels(entry.route).observe(entry.seconds)
        if entry.refusal:
            self._refusals.labels(entry.refusal).inc()
        if received := entry.received:
            self._taken.labels(received.signal).inc(received.accepted)
            self._rejected.labels(received.signal).inc(received.rejected)

    async def shown_to(self, db: Database, token: str) -> bytes:
        """Also while the database is down, when they are needed most."""
        if not hmac.compare_digest(token.encode(), self._token.encode()):
            raise Unauthorized("Send EVALSHELF_METRICS_TOKEN as 'Authorization: Bearer TOKEN'.")
        values = {}
        with suppress(Unavailable):
            values = (await backlog.now(db))._asdict()
        return prometheus.generate_latest(self._registry) + prometheus.generate_latest(_Gauges(values))
