"""Replays the looks in order, and freezes each treatment's verdict at its first `ship` or `abort`."""

import math
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from twyman.analysis import results, significance, stark
from twyman.analysis.boundaries import Boundaries, Tested
from twyman.analysis.figures import Table, outlook
from twyman.analysis.job import Reporter
from twyman.analysis.judgement import Judgement, outcome
from twyman.analysis.measured import Measured, gather
from twyman.analysis.schedule import Look, Schedule
from twyman.analysis.study import Study
from twyman.analysis.verdict import Case, decide
from twyman.checks.evidence import Outcome
from twyman.scorecard import DECISION_ROLES, Basis, Decision, Point, Progress, Result, Trail
from twyman.stats.spending import FIRST_LOOK_DAY
from twyman.wording import days

_FORECAST_DAYS = 7  # an open-ended test is tuned to this many times its first day's units
_FROZEN = ("ship", "abort")


@dataclass(frozen=True)
class _Rest:
    """The look that a treatment's verdict rests on, and the verdict if the test had been over there."""

    tested: Tested
    verdict: Decision
    is_official: bool


@dataclass(frozen=True, slots=True)
class AlarmedTrail(Trail):
    """One whose metric has set off the harm alarm since the verdict was frozen, which no estimate shows."""

    harm: str  # in words


class Sequential:
    def __init__(self, study: Study, schedule: Schedule) -> None:
        self._study = study
        self._schedule = schedule
        self._questions = study.questions
        self._planned = study.questions.planned_days
        self._frame = study.decision_frame
        self._current: tuple[Result, ...] = ()
        self._basis: Basis = "sequence" if self._planned is None else "repeated"
        self._boundaries = Boundaries(self._frame, study.questions, self._tuning * 2 / len(study.evidence.census.arms))

    @cached_property
    def _tuning(self) -> float:
        first = next((look for look in self._schedule.looks if look.day >= 1 and look.units), None)
        return _FORECAST_DAYS * (first.units / first.day if first else max(self._study.units, 1))

    @property
    def maturity(self) -> float:
        """The data so far, over the amount that confidence sequences are tuned to."""
        return 2 * self._schedule.day / self._planned if self._planned else max(self._study.units, 1) / self._tuning

    @property
    def _has_run_out(self) -> bool:
        return self._schedule.has_ended or self._schedule.day >= (self._planned or math.inf)

    @property
    def is_over(self) -> bool:
        last = self._schedule.day if self._schedule.has_ended else self._planned or 0
        return self._has_run_out and all(look.is_due for look in self._schedule.looks if look.day <= last)

    def progress(self) -> Progress:
        units, mde = self._study.units, self._questions.mde
        wanted = [float(self._questions.min_units)]
        for arm in self._frame.treatments if mde else ():
            # The units at the cut-off go with the error there, whichever look the verdict rests on.
            oecs = self._study.case(arm, self._current).readings("oec")
            wanted += [units * (each.units_to_detect(mde or 0, self._questions) or 0) for each in oecs]
        return Progress(self._schedule.day, self._planned, units, math.ceil(max(wanted)) or None, self.is_over)

    def judge(self, final: Measured, report: Reporter) -> Judgement:
        rests, seen = self._walk(final, report) if self._frame.metrics else ({}, [])
        current = self._current = self._current_rows(final)
        since = self._since_frozen(final, rests)
        rested: dict[tuple[str, str], Result] = {}
        trails: list[Trail] = []
        cases, outcomes = {}, {}
        for column, arm in enumerate(self._frame.treatments):
            case = self._study.case(arm, current)
            if rest := rests.get(arm):
                table = self._boundaries.with_p_values(rest.tested, column)
                table |= outlook(table, self._frame, self._study.priors, self._share_of_plan(rest.tested.day))
                latest, case = case, self._case(arm, table, rest.tested.day)
                rested |= {(row.metric, arm): row for row in case.totals.values()}
                looks = [each for each in seen if each.day <= self._last_day(rest)]
                trails += self._trails(column, looks, since.get(arm, {}))
                outcomes[arm] = self._outcome(arm, case, latest, rest)
                case = replace(case, reversed_metrics=outcomes[arm].reversed_metrics)
            cases[arm] = replace(case, waiting=self._waiting(column, rest), barred=self._barred(rest))
        rows = tuple(_with_estimate(row, rested) for row in current)
        return Judgement(rows, cases, outcomes, self._notes(), tuple(trails))

    def _looks(self, final: Measured) -> Iterator[tuple[Look, bool]]:
        """Each look, and whether it is official. The harm alarm also sees the data at the cut-off."""
        schedule = self._schedule
        looks = list(schedule.looks)
        if not looks or looks[-1].day < schedule.day:
            looks.append(Look(schedule.day, self._study.units, list, is_due=False))
        for look in looks:
            official = look.is_due and look.day >= FIRST_LOOK_DAY and look.units >= self._questions.min_units
            yield replace(look, measure=lambda: [final]) if look.day == schedule.day else look, official

    def _walk(self, final: Measured, report: Reporter) -> tuple[dict[str, _Rest], list[Tested]]:
        rests: dict[str, _Rest] = {}
        seen = []
        for look, official in self._looks(final):
            undecided = [arm for arm in self._frame.treatments if arm not in rests or rests[arm].verdict not in _FROZEN]
            if not undecided:
                break
            report(f"Replaying the look at day {days(look.day)}")
            measured = gather(look.measure(), self._frame.names, totals_only=True)
            seen.append(tested := self._boundaries.test(measured, look.day, official=official))
            for arm in undecided:
                case = replace(self._case(arm, tested.table, look.day), barred=None if official else "Too early.")
                rest = _Rest(tested, decide(case).verdict, official)
                if arm not in rests or self._supersedes(rest, rests[arm]):
                    rests[arm] = rest
        return rests, seen

    def _since_frozen(self, final: Measured, rests: Mapping[str, _Rest]) -> dict[str, dict[str, str]]:
        """The harm alarm goes on after a verdict, since the treatment may. In words, by treatment and metric."""
        day = self._schedule.day
        if not (frozen := [arm for arm, rest in rests.items() if self._last_day(rest) < day]):
            return {}
        table = self._boundaries.test(gather([final], self._frame.names, totals_only=True), day, official=False).table
        cases = {arm: self._case(arm, table, day) for arm in frozen}
        return {
            arm: {each.metric.name: each.change() for each in case.readings(*DECISION_ROLES) if each.is_harmed}
            | dict(case.stark)
            for arm, case in cases.items()
        }

    def _supersedes(self, new: _Rest, old: _Rest) -> bool:
        if new.verdict in _FROZEN or not old.is_official:
            return True
        # Boundaries rise past the planned end. That alone must not undo what was found there.
        was_found = old.verdict in ("replicate", "flat") and old.tested.day >= (self._planned or math.inf)
        return new.is_official and not (was_found and new.verdict == "inconclusive")

    def _case(self, arm: str, table: Table, day: float) -> Case:
        column = list(self._frame.treatments).index(arm)
        own = {name: values[:, column : column + 1] for name, values in table.items()}
        rows = results.rows(own, replace(self._frame, treatments=[arm]), self._basis, day)
        ordinary_p = dict(zip(self._frame.names, own["ordinary_p"].ravel().tolist(), strict=True))
        return replace(self._study.case(arm, rows), ordinary_p=ordinary_p, stark=stark.harms(table, self._frame, arm))

    def _current_rows(self, final: Measured) -> tuple[Result, ...]:
        """All the data so far. Only a test that ran to its plan may be read as one look."""
        frame, method, day = self._study.frame, self._questions.method, self._schedule.day
        basis: Basis = "fixed" if day == self._planned else "sequence"
        if basis == "fixed":
            table = significance.one_look(final, frame, method)
        else:
            table = significance.any_moment(final, frame, method, self.maturity)
        table |= outlook(table, frame, self._study.priors, self._share_of_plan(day))
        return results.rows(table, frame, basis, day)

    def _share_of_plan(self, day: float) -> float:
        """The first day counts as whole. Projected from minutes, the prior would be too narrow for any harm to move."""
        return max(day, min(self._planned, 1)) / self._planned if self._planned else 1

    def _last_day(self, rest: _Rest) -> float:
        return rest.tested.day if rest.verdict in _FROZEN else self._schedule.day

    def _trails(self, column: int, seen: list[Tested], harms: Mapping[str, str]) -> Iterator[Trail]:
        arm = self._frame.treatments[column]
        for place, name in enumerate(self._frame.names):
            points = tuple(filter(None, (_point(each, (place, column, 0)) for each in seen)))
            yield AlarmedTrail(name, arm, points, harms[name]) if name in harms else Trail(name, arm, points)

    def _outcome(self, arm: str, case: Case, latest: Case, rest: _Rest) -> Outcome:
        if rest.verdict not in _FROZEN:
            return outcome(arm, case)
        moved = {
            each.metric.name: each.is_better for each in case.readings(*DECISION_ROLES) if each.estimate.significant
        }
        turned = [
            each.metric.name
            for each in latest.readings(*DECISION_ROLES)
            if moved.get(each.metric.name, each.is_better) != each.is_better
            or (rest.verdict == "ship" and each.is_harmed)
        ]
        return replace(outcome(arm, case), settled=rest.verdict, day=rest.tested.day, reversed_metrics=tuple(turned))

    def _waiting(self, column: int, rest: _Rest | None) -> str | None:
        if self.is_over:
            return None
        if self._has_run_out:
            return "The last look is waiting for rows that arrive late (`lag`)."
        plan = f"a planned {days(self._planned)}" if self._planned else "an open-ended test"
        waiting = f"It is at day {days(self._schedule.day)} of {plan}."
        if rest and not self._questions.blind:
            table, oecs = rest.tested.table, self._frame.where(lambda metric: metric.role == "oec")[:, column]
            if oecs.any() and (table["gain"] < table["futile_below"])[:, column][oecs].all():
                waiting += " It is unlikely to win by then, so you may stop it. A smaller effect is not ruled out."
        return waiting

    def _barred(self, rest: _Rest | None) -> str | None:
        if rest is None or rest.is_official:
            return None
        if self._schedule.day < FIRST_LOOK_DAY:
            return "There is no win before a whole week, so only harm has been looked for."
        return self._study.too_few(self._study.units)

    def _notes(self) -> tuple[str, ...]:
        notes = [
            "This analysis is sequential: its verdicts hold however often you look. A decision metric's estimate is "
            "from the look that the verdict rests on. Raw figures, segments and other metrics use all the data so far."
        ]
        if self._planned and self._schedule.day > self._planned:
            notes.append("Running past the plan adds little power. If it is unsettled, plan a fresh, larger test.")
        return tuple(notes)


def _with_estimate(row: Result, rested: Mapping[tuple[str, str], Result]) -> Result:
    look = rested.get((row.metric, row.variant)) if row.segment is None else None
    return row if look is None else replace(row, estimate=look.estimate, unavailable=look.unavailable)


def _point(tested: Tested, at: tuple[int, int, int]) -> Point | None:
    row = {name: float(values[at]) for name, values in tested.table.items()}
    if row["obstacle"]:
        return None
    win_at, futile_below = (row[name] if np.isfinite(row[name]) else None for name in ("win_at", "futile_below"))
    units = int(row["control_units"] + row["treatment_units"])
    return Point(tested.day, units, row["gain"], win_at, row["harm_at"], futile_below)
