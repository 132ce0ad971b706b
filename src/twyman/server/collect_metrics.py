"""The event log's figures, for a Prometheus registry."""

from collections.abc import Iterator

from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily, Metric
from prometheus_client.registry import Collector

from twyman.store.events import EventLog


class IntakeMetrics(Collector):
    def __init__(self, log: EventLog) -> None:
        self._log = log

    def collect(self) -> Iterator[Metric]:
        events = CounterMetricFamily("twyman_events", "Events, by outcome", labels=["environment", "outcome"])
        for environment, counts in self._log.counts().items():
            for outcome, count in counts.items():
                events.add_metric([environment, outcome], count)
        yield events
        compactor = self._log.compactor
        yield GaugeMetricFamily("twyman_queued_bytes", "Events that await compaction", compactor.queued_bytes)
        yield CounterMetricFamily("twyman_compaction_failures", "Rounds of compaction that failed", compactor.failures)
