"""The scheduler's Prometheus metrics."""

from collections.abc import Iterator, Mapping
from time import monotonic
from typing import Any

from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily, Metric
from prometheus_client.registry import Collector

from twyman.service.fleet import Fleet
from twyman.service.scheduler import Scheduler


class SchedulerMetrics(Collector):
    def __init__(self, scheduler: Scheduler, fleet: Fleet) -> None:
        self._scheduler, self._fleet = scheduler, fleet

    def collect(self) -> Iterator[Metric]:
        yield GaugeMetricFamily("twyman_database_up", "Whether it reaches its database", self._fleet.is_connected)
        yield GaugeMetricFamily("twyman_scheduler_leads", "Whether it runs the scheduler", leads := self._fleet.leads)
        if leads:  # on another server, the chores' ages would ring every alarm
            yield from self._of_the_leader()

    def _of_the_leader(self) -> Iterator[Metric]:
        chores, autopilot, refresher = self._scheduler.chores, self._scheduler.autopilot, self._scheduler.refresher
        for name, about in [
            ("passes", "Passes of a chore"),
            ("failures", "Passes that failed"),
            ("busy_seconds", "The time that its passes took"),
        ]:
            counts = {chore: getattr(each, name) for chore, each in chores.items()}
            yield _filled(CounterMetricFamily(f"twyman_chore_{name}", about, labels=["chore"]), counts)
        ages = {name: monotonic() - each.finished for name, each in chores.items()}
        yield _filled(GaugeMetricFamily("twyman_chore_age_seconds", "Since its last pass", labels=["chore"]), ages)
        yield _filled(
            CounterMetricFamily("twyman_moves", "What the server did to runs", labels=["action"]), autopilot.moves
        )
        yield CounterMetricFamily("twyman_steering_failures", "Moves that could not be made", autopilot.errors)
        computed = CounterMetricFamily("twyman_scorecards", "Scheduled scorecards", labels=["speed", "outcome"])
        yield _filled(computed, refresher.outcomes)
        yield _filled(
            GaugeMetricFamily("twyman_scorecards_due", "Those that wait", labels=["speed"]), refresher.waiting
        )


def _filled(family: CounterMetricFamily | GaugeMetricFamily, values: Mapping[Any, float]) -> Metric:
    for labels, value in dict(values).items():
        family.add_metric([labels] if isinstance(labels, str) else labels, value)
    return family
