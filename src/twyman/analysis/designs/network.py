"""The half of a network design that was randomised by unit, as an experiment of its own."""

from dataclasses import dataclass, replace

from twyman.analysis import population
from twyman.analysis.log_cohort import enrol
from twyman.analysis.logs import Logs
from twyman.analysis.measured import gather
from twyman.checks.census import Census
from twyman.checks.effects import STAND_INS
from twyman.checks.evidence import Evidence
from twyman.checks.roster import ClusterCensus
from twyman.stats.inference import Comparison


@dataclass(frozen=True)
class MixedHalf:
    census: Census
    comparisons: dict[str, Comparison]

    @classmethod
    def of(cls, logs: Logs, cutoff: int) -> "MixedHalf":
        """It must be measured first, since it replaces the stages that the whole clusters' study goes on reading."""
        found = population.scan(logs, enrol(logs, cutoff, only_mixed=True))
        names = found.metrics.decisive or [each.name for each in logs.metrics[:STAND_INS]]
        parts = list(found.metrics.in_total(names))
        return cls(found.cohort.census, {name: gather(parts, [name]).comparison for name in names})

    def beside(self, whole: Evidence) -> Evidence:
        assert isinstance(whole.census, ClusterCensus)
        return replace(whole, census=replace(whole.census, mixed=self.census), by_unit=self.comparisons)
