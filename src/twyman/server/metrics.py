"""Prometheus metrics."""

from bisect import bisect_left
from collections import Counter, defaultdict
from collections.abc import Iterator
from itertools import accumulate
from time import perf_counter

from prometheus_client import CONTENT_TYPE_LATEST, CollectorRegistry, ProcessCollector, generate_latest
from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily, HistogramMetricFamily, Metric
from prometheus_client.registry import Collector
from starlette.requests import Request
from starlette.responses import Response
from starlette.routing import Route
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from twyman.server import access
from twyman.server.collect_metrics import IntakeMetrics
from twyman.server.scheduler_metrics import SchedulerMetrics
from twyman.service.installation import Installation

_SECONDS = (0.001, 0.0025, 0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 1, 5, 30, float("inf"))


class Metrics(Collector):
    """It counts in plain dicts, on the event loop: the library's own counters lock, which costs a hot route a tenth."""

    def __init__(self, installation: Installation) -> None:
        self._installation = installation
        self._requests: Counter[tuple[str, int]] = Counter()
        self._durations: defaultdict[str, list[int]] = defaultdict(lambda: [0] * len(_SECONDS))
        self._seconds: defaultdict[str, float] = defaultdict(float)
        self._registry = CollectorRegistry()
        for collector in (
            self,
            IntakeMetrics(installation.log),
            SchedulerMetrics(installation.scheduler, installation.fleet),
            ProcessCollector(registry=None),
        ):
            self._registry.register(collector)

    def route(self) -> Route:
        async def metrics(request: Request) -> Response:
            access.require(self._installation.live, dict(request.scope["headers"]), ("sdk", "admin"))
            return Response(generate_latest(self._registry), media_type=CONTENT_TYPE_LATEST)

        return Route("/metrics", metrics)

    def around(self, app: ASGIApp) -> ASGIApp:
        async def counted(scope: Scope, receive: Receive, send: Send) -> None:
            began, status = perf_counter(), 500

            def sending(message: Message) -> object:
                nonlocal status
                status = message.get("status", status)
                return send(message)

            try:
                await app(scope, receive, sending)  # type: ignore[arg-type]
            finally:
                # The route's pattern, never the path, so that a caller cannot invent labels.
                route, seconds = getattr(scope.get("route"), "path", "") or "other", perf_counter() - began
                self._requests[route, status] += 1
                self._durations[route][bisect_left(_SECONDS, seconds)] += 1
                self._seconds[route] += seconds

        return counted

    def collect(self) -> Iterator[Metric]:
        requests = CounterMetricFamily("twyman_requests", "Requests that were answered", labels=["route", "status"])
        for (route, status), count in self._requests.items():
            requests.add_metric([route, str(status)], count)
        durations = HistogramMetricFamily("twyman_request_seconds", "The time to answer", labels=["route"])
        bounds = [*map(str, _SECONDS[:-1]), "+Inf"]
        for route, counts in self._durations.items():
            durations.add_metric([route], list(zip(bounds, accumulate(counts), strict=True)), self._seconds[route])
        running = GaugeMetricFamily("twyman_experiments_running", "Running experiments", labels=["environment"])
        for environment, edition in self._installation.live.editions.items():
            running.add_metric([environment], len(edition.full.rules.running))
        computing = len(self._installation.workers.processes)
        yield from (requests, durations, running)
        yield GaugeMetricFamily("twyman_reports_running", "Reports that are being computed", computing)
