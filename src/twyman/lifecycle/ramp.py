"""Where a run stands on its ramp, and what its next step waits for. Silence is not health."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from datetime import datetime, timedelta
from typing import Literal

from twyman.lifecycle.headline import Headline
from twyman.lifecycle.run import Run
from twyman.lifecycle.vitals import Vitals
from twyman.spec.experiment import Experiment
from twyman.spec.serving import Step
from twyman.wording import listed, setting, utc

MOST_WATCH_LAG = timedelta(minutes=1)
PATIENCE = timedelta(minutes=5)  # before anything that is missing counts as a fault
MOST_SILENCE = timedelta(hours=1)
MOST_OUTSIDE_SILENCE = timedelta(hours=36)  # such logs are often loaded once a night
MOST_SCORECARD_AGE = timedelta(hours=1)

Cause = Literal["pause", "hold", "time", "units", "watch", "harm", "exposures", "events", "analysis", "scorecard"]


@dataclass(frozen=True)
class Evidence:
    awake_since: datetime  # the server has heard nothing from before this, through no fault of the data
    vitals: Vitals | None = None
    headline: Headline | None = None  # of the latest scorecard, unless its definitions have changed since
    failure: str | None = None  # of the latest analysis
    is_outside: bool = False  # its exposures are not the collector's, so only scorecards see them


@dataclass(frozen=True)
class Wait:
    cause: Cause
    words: str  # follows "It waits for"
    is_fault: bool = False


@dataclass(frozen=True)
class Position:
    place: int | None  # of the step whose terms apply
    following: int | None


def position(ramp: Sequence[Step], run: Run) -> Position:
    """By what is served, since a person may have set a share or edited the ramp."""
    served, measured = run.served, [place for place, step in enumerate(ramp) if not step.is_warm_up]
    serving = served.share, served.requests, dict(served.audience)
    same = [place for place, step in enumerate(ramp) if (step.share, step.requests, step.targeting) == serving]
    passed = [] if run.is_warming_up else [place for place in measured if ramp[place].share <= served.share]
    if not (same or passed):
        first = measured[0] if measured else None
        return Position(first, first)
    place = run.course.step if run.course.step in same else same[0] if same else passed[-1]
    return Position(place, place + 1 if place + 1 < len(ramp) else None)


def described(step: Step) -> str:
    audience = f" of those that meet its rules on {listed(step.targeting)}" if step.targeting else ""
    requests = f", on {setting(step.requests)} of requests" if step.requests < 1 else ""
    return f"{setting(step.share)}{audience}{requests}"


def waiting(plan: Experiment, run: Run, evidence: Evidence, now: datetime) -> Iterator[Wait]:
    """Nothing, when the run may take its next step or has none."""
    at = position(plan.ramp, run)
    if at.place is None or at.following is None or not run.is_running:
        return
    step = plan.ramp[at.place]
    if run.served.paused or run.course.holds:
        yield Wait("pause" if run.served.paused else "hold", f"`twyman resume {run.experiment}`")
        return
    due = run.step_since + step.hold
    if now < due:
        yield Wait("time", f"its hold to pass, at {utc(due)}")
    if (units := _units(run, evidence)) < step.units:
        yield Wait("units", f"{step.units:,} units, of which {units:,} have arrived")
    if now >= due:
        yield from _data(plan, run, step, evidence, now)
        yield from _analysis(run, evidence, due, now)


def wants_scorecard(plan: Experiment, run: Run, evidence: Evidence, now: datetime) -> bool:
    """Whether one could release the next step."""
    causes = {each.cause for each in waiting(plan, run, evidence, now)}
    return "scorecard" in causes and causes <= {"scorecard", *(("units", "exposures") if evidence.is_outside else ())}


def needs_scorecards(evidence: Evidence) -> bool:
    return evidence.is_outside or bool((vitals := evidence.vitals) and (vitals.unwatched or vitals.is_by_cluster))


def outside_units(run: Run, evidence: Evidence) -> int:
    """What the next step must add to. A warm-up's units are counted apart."""
    return _units(run, evidence) if evidence.is_outside and not run.is_warming_up else 0


def watch_fault(run: Run, evidence: Evidence, now: datetime) -> Wait | None:
    vitals = evidence.vitals
    if vitals and not vitals.failure and now - vitals.as_of <= MOST_WATCH_LAG:
        return None
    if vitals and vitals.failure:
        return Wait("watch", f"the watch on its guardrails, which has failed: {vitals.failure.rstrip('.')}", True)
    since = max(evidence.awake_since, vitals.as_of if vitals else run.started_at)
    return Wait("watch", "the watch on its guardrails, which is behind", now - since >= PATIENCE)


def _units(run: Run, evidence: Evidence) -> int:
    if evidence.is_outside:
        return sum(evidence.headline.units.values()) if evidence.headline else 0
    if (vitals := evidence.vitals) is None:
        return 0
    return sum((vitals.warm_up_units if run.is_warming_up else vitals.units).values())


def _data(plan: Experiment, run: Run, step: Step, evidence: Evidence, now: datetime) -> Iterator[Wait]:
    if evidence.is_outside:
        yield from _outside_data(run, evidence, now)
        return
    if fault := watch_fault(run, evidence, now):
        yield fault
        return
    vitals = evidence.vitals
    assert vitals is not None
    if vitals.is_suspect:
        yield Wait("harm", "late events, which may explain what looks like harm")
    silence = min(max(step.hold / 2, PATIENCE), MOST_SILENCE)
    resumed = [each.end for each in run.course.pauses[-1:] if each.end]
    is_fault = now - max(run.step_since, evidence.awake_since, *resumed) >= silence
    # A unit is exposed once, so a small audience, such as the staff, soon has no new exposures to give.
    if not vitals.last_exposure or (vitals.last_exposure < now - silence and not run.served.audience):
        yield Wait("exposures", f"an exposure: {_last(vitals.last_exposure)}", is_fault)
    is_watched = any(name not in vitals.unwatched for name in (*plan.oec, *plan.guardrails))
    if is_watched and (not vitals.last_event or vitals.last_event < now - silence):
        yield Wait("events", f"an event of an enrolled unit: {_last(vitals.last_event)}", is_fault)


def _outside_data(run: Run, evidence: Evidence, now: datetime) -> Iterator[Wait]:
    """A fresh scorecard of a log that has stopped growing says nothing of this step."""
    before = run.course.outside_units
    if before and not run.served.audience and _units(run, evidence) <= before:
        is_fault = now - run.step_since >= MOST_OUTSIDE_SILENCE
        yield Wait("exposures", "a new unit, since its exposures have gained none in this step", is_fault)


def _analysis(run: Run, evidence: Evidence, due: datetime, now: datetime) -> Iterator[Wait]:
    headline = evidence.headline
    is_fresh = headline and headline.computed_at >= max(due, now - MOST_SCORECARD_AGE)
    if evidence.failure:
        yield Wait("analysis", "its analysis to succeed")
    elif needs_scorecards(evidence) and not (is_fresh and headline and headline.is_warm_up == run.is_warming_up):
        yield Wait("scorecard", "a fresh scorecard, since the watch cannot follow every decision metric")


def _last(moment: datetime | None) -> str:
    return f"the last was at {utc(moment)}" if moment else "there has been none"
