"""What a probe works with: the stages that the scorecard has made already."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING, Any

from twyman.analysis.cluster_summaries import summariser_for
from twyman.analysis.job import Job, silent
from twyman.checks.effects import UnitMoments
from twyman.query.cells import Layout
from twyman.query.events import Clock, Labelled
from twyman.query.formula import Formula, QuantileOf
from twyman.query.series import Block
from twyman.query.units import WHOLE, Enrolment

if TYPE_CHECKING:
    from twyman.analysis.logs import Logs


@dataclass(frozen=True)
class Scanned:
    """The logs after their one scan."""

    logs: "Logs"
    clock: Clock
    sources: Mapping[str, Labelled]
    last_exposure: int


@dataclass(frozen=True)
class Lab:
    """The stage `units` exists. A probe may stage it anew with more columns, and drops any other stage it makes."""

    job: Job
    enrolment: Enrolment
    compiled: Mapping[str, Formula | QuantileOf]  # the scorecard's metrics
    blocks: Callable[[Mapping[str, Formula], Enrolment], Sequence[Block]]
    scanned: Scanned | None = None  # None for a table
    answers: dict[object, Any] = field(default_factory=dict)  # by request

    @property
    def cutoff(self) -> int | None:
        return self.scanned.clock.cutoff if self.scanned else None

    def summarise(
        self, formulas: Mapping[str, Formula], layouts: tuple[Layout, ...] = (WHOLE,)
    ) -> dict[str, UnitMoments]:
        """The moments of further metrics, or in other cells. Each layout's column must be in `units`."""
        enrolment = replace(self.enrolment, layouts=layouts)
        summariser = summariser_for(replace(self.job, progress=silent), enrolment, self.cutoff)
        summaries = summariser.summarise(self.blocks(formulas, enrolment))
        return {name: moments for summary in summaries for name, moments in summary.by_metric().items()}
