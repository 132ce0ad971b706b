"""A run, and every move that it can make."""

from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from datetime import datetime
from typing import Any

from pydantic import TypeAdapter

from twyman.lifecycle.course import Batch, Course, Incident, Pause
from twyman.lifecycle.served import Served
from twyman.spec.serving import Step
from twyman.spec.values import Name, Weight

_WEIGHTS = TypeAdapter(dict[Name, Weight])


@dataclass(frozen=True)
class Run:
    experiment: str
    served: Served
    definition: dict[str, Any]  # a spec of this experiment and its decision metrics, as they were at the start
    started_at: datetime
    ended_at: datetime | None
    revision: int
    course: Course = field(default_factory=Course)

    @property
    def state(self) -> str:
        """Running, paused, stopped, aborted or shipped."""
        if self.served.state == "stopped" and self.course.aborts and not self.treatments:
            return "aborted"
        return "paused" if self.served.paused else self.served.state

    @property
    def is_running(self) -> bool:
        """A paused run is, since it keeps its plan and its room in the layer."""
        return self.served.state == "running"

    @property
    def is_warming_up(self) -> bool:
        return self.is_running and self.measured_from is None

    @property
    def measured_from(self) -> datetime | None:
        """When the plan's clock started. None until the warm-up is over."""
        if self.served.requests < 1 or self.served.audience:
            return None
        return self.course.warmed_up_at or self.started_at

    @property
    def step_since(self) -> datetime:
        return self.course.step_since or self.started_at

    @property
    def treatments(self) -> list[str]:
        """Those that have not been aborted."""
        return [name for name in self.plan["variants"] if name not in (str(self.plan["control"]), *self.served.aborted)]

    @property
    def plan(self) -> Any:
        """Its experiment's frozen keys, as they are written."""
        return self.definition["experiments"][self.experiment]

    @property
    def changes(self) -> list[datetime]:
        """When the split of new units changed, in order."""
        return sorted({*(each.time for each in self.course.aborts), *(each.start for each in self.course.batches)})

    def weights_at(self, moment: datetime) -> dict[str, float]:
        """Of the variants that had not been aborted by then."""
        begun = [each.weights for each in self.course.batches if each.start <= moment]
        aborted = [each.variant for each in self.course.aborts if each.time <= moment]
        weights = begun[-1] if begun else _WEIGHTS.validate_python(self.plan["variants"])
        return {name: weight for name, weight in weights.items() if name not in aborted}

    @property
    def adapted(self) -> Served:
        """What a bandit serves. An aborted arm gives up its buckets at once: the units that they turned away would
        come back under later weights, and all land in one arm."""
        return replace(self.served, weights=self.weights_at(self.changes[-1])) if self.changes else self.served

    def with_course(self, **changes: Any) -> "Run":
        return replace(self, course=replace(self.course, **changes))

    def hearing(self, identity: str) -> "Run":
        return self.with_course(heard=(*self.course.heard, identity))

    def stepped(self, step: Step, place: int, now: datetime) -> "Run":
        served = replace(self.served, share=step.share, requests=step.requests, audience=step.targeting)
        warmed_up_at = now if self.is_warming_up and not step.is_warm_up else self.course.warmed_up_at
        return replace(self, served=served).with_course(step=place, step_since=now, warmed_up_at=warmed_up_at)

    def reweighed(self, batch: Batch) -> "Run":
        return self.with_course(batches=(*self.course.batches, batch))

    def held(self, incident: Incident) -> "Run":
        return self.with_course(holds=(*self.course.holds, incident))

    def paused(self, now: datetime) -> "Run":
        served = replace(self.served, paused=True)
        return replace(self, served=served).with_course(pauses=(*self.course.pauses, Pause(now)))

    def resumed(self, now: datetime) -> "Run":
        """Out of its pause, and free of its holds."""
        run = replace(self, served=replace(self.served, paused=False)).with_course(holds=())
        if (since := self.course.paused_since) is None:
            return run
        pauses = (*self.course.pauses[:-1], Pause(since, now))
        return run.with_course(pauses=pauses, step_since=self.step_since + (now - since))

    def aborted(self, incident: Incident) -> "Run":
        """The other arms keep their buckets."""
        arms = [name for name in self.treatments if incident.variant in (None, name)]
        run = replace(self, served=replace(self.served, aborted=(*self.served.aborted, *arms))).with_course(
            aborts=(*self.course.aborts, *(replace(incident, variant=name) for name in arms)),
            holds=tuple(each for each in self.course.holds if each.variant not in arms),
        )
        return run if run.treatments else run.ended(Served("stopped"), incident.time)

    def course_of_rerun(self, won: Iterable[str]) -> Course:
        """A rerun keeps the aborts and the holds. If all was aborted, a person asks to see it again."""
        course = Course(replicates=self.served.version, confirms=tuple(each for each in won if each in self.treatments))
        if not self.treatments:
            return course
        holds = self.course.holds
        return replace(course, aborts=self.course.aborts, holds=holds, heard=tuple(each.identity for each in holds))

    def ended(self, outcome: Served, now: datetime) -> "Run":
        served = replace(self.served, state=outcome.state, winner=outcome.winner, paused=False)
        return replace(self, served=served, ended_at=self.ended_at or now).with_course(holds=())
