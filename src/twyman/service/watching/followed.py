"""One run as the watch follows it: its units, its open windows and its alarms. Times are microseconds since 1970."""

from collections.abc import Iterator
from dataclasses import dataclass
from datetime import UTC, datetime

import numpy as np

from twyman.lifecycle import alarms
from twyman.lifecycle.alarms import Contests
from twyman.lifecycle.vitals import Alarm, Vitals
from twyman.query.formula import Formula
from twyman.service.watching.index import hashed
from twyman.service.watching.plans import Definition, Plan
from twyman.service.watching.roster import MEASURED, MIXED, SECOND, WARMING, Roster, moments_by_arm
from twyman.service.watching.totals import Totals
from twyman.stats.moments import Array, Moments
from twyman.stats.srm import expected_counts
from twyman.wording import counted, listed, number, p_clause, rate, setting

_HEARD_LATELY = 10 * SECOND
_MISMATCH_PAUSE = 60 * SECOND  # its look counts every unit


def moment(time: float) -> datetime:
    return datetime.fromtimestamp(time / SECOND, UTC)


@dataclass(frozen=True)
class Subject:
    """What a contest is about."""

    metric: str
    variant: str
    opened: int
    is_rate: bool


class Followed:
    def __init__(self, plan: Plan) -> None:
        self.plan = plan
        self.roster = Roster(len(plan.weights))
        self.failure: str | None = None
        self._windows: dict[tuple[str, int, int], Totals] = {}  # by definition, length in seconds and place
        self._last_event = self._counted_at = 0
        self._harms: dict[tuple[str, str], Alarm] = {}
        self._mismatch: Alarm | None = None

    def hear(self, ids: Array, times: Array) -> None:
        """Any event of an enrolled unit shows that data are arriving, since a healthy guardrail may never fire."""
        if times.max(initial=0) - self._last_event > _HEARD_LATELY:
            self._last_event = int(times[self.roster.find(ids) >= 0].max(initial=self._last_event))

    def add(self, definition: Definition, formula: Formula, events: Array, earliest: int) -> None:
        """Each event joins the windows that were open at its receipt, unless they opened before `earliest`.

        One that comes late joins only those in which it happened, so that a backfill is not taken for an incident.
        """
        units = self.roster.find(events["id"])
        events, units = events[units >= 0], units[units >= 0]
        if not len(events) or (origin := self.roster.origin) is None:
            return
        self._last_event = max(self._last_event, int(events["time"].max()))
        selections = [each.selection for each in formula.measures if each.selection]
        limits = np.array([(each.delay, each.horizon if each.window else 2**62) for each in selections])
        age, (delay, horizon) = events["time"] - self.roster.units["time"][units], limits[events["measure"]].T
        counts = (age >= delay) & (age < horizon)
        events, units = events[counts], units[counts]
        is_prompt = events["received"] - events["time"] <= alarms.PROMPT * SECOND
        for length in alarms.WINDOWS:
            places = np.maximum(events["received"] - origin, 0) // (length * SECOND)
            for place in np.unique(places).tolist():
                opened = origin + place * length * SECOND
                own = (places == place) & (is_prompt | (events["time"] >= opened) | (place == 0))
                if opened >= earliest and own.any():
                    totals = self._windows.setdefault((definition.identity, length, place), Totals(formula))
                    totals.add(units[own], events["measure"][own], events["value"][own])

    def contests(self, now: int, *, thorough: bool) -> Iterator[tuple[Subject, Contests]]:
        """Of the windows that have grown or ended. Those that have ended are then forgotten."""
        experiment = self.plan.experiment
        self.roster.dismiss(
            hashed([*experiment.overrides, *(unit for each in experiment.exclude for unit in each.units)])
        )
        definitions = {each.identity: each for each in self.plan.watched}
        for (identity, length, place), totals in list(self._windows.items()):
            assert self.roster.origin is not None
            opened = self.roster.origin + place * length * SECOND
            elapsed = min((now - opened) / SECOND, length)
            if elapsed == length:
                del self._windows[identity, length, place]
            if identity in definitions and (thorough or elapsed == length or totals.has_grown):
                name = definitions[identity].name
                for variant, contest in self._contests(definitions[identity], totals, length, place, elapsed):
                    yield Subject(name, variant, opened, totals.formula.is_rate), contest

    def ring(self, subject: Subject, contest: Contests, p: float) -> None:
        control, treatment = (
            f"{(rate if subject.is_rate else number)(mean) if np.isfinite(mean) else 'undefined'} in {variant} "
            f"({int(affected):,} of {counted(int(units), 'unit')} affected)"
            for variant, mean, affected, units in zip(
                (self.plan.experiment.control, subject.variant),
                *(each[0] for each in (contest.means, contest.affected, contest.moments.count)),
                strict=True,
            )
        )
        tolerance = self.plan.experiment.guardrails.get(subject.metric)
        beyond = f", beyond the {setting(tolerance)} tolerated" if tolerance else ""
        evidence = (
            f"Since {moment(subject.opened):%Y-%m-%d %H:%M:%S} UTC, {subject.metric} is {treatment} against {control}"
            f"{beyond}, with {p_clause(p)}."
        )
        self._harms.setdefault((subject.variant, subject.metric), Alarm(subject.variant, subject.metric, evidence, p))

    def count(self, now: int, *, thorough: bool) -> None:
        """Looks for a mismatch among the units that entered too long ago for late data to matter."""
        live = self._live()
        is_due = thorough or now - self._counted_at >= _MISMATCH_PAUSE
        if self._mismatch or len(live) < 2 or not is_due or self.plan.exposures.path:
            return
        self._counted_at = now
        until = self.roster.arrivals.settled(live, now / SECOND, self.plan.exposures.lag.total_seconds()) * SECOND
        counts, weights = self.roster.entrants(until)[live], np.array(self.plan.weights)[live]
        if (p := float(alarms.mismatch_p(counts, weights))) <= alarms.MISMATCH_BUDGET:
            figures = listed(
                f"{self.plan.experiment.arms[arm]} had {counted(int(seen), 'unit')} ({planned:,.0f} expected)"
                for arm, seen, planned in zip(live, counts, expected_counts(counts, weights), strict=True)
            )
            evidence = f"By {moment(until):%Y-%m-%d %H:%M} UTC, {figures}, with {p_clause(p)}."
            self._mismatch = Alarm(None, None, f"{evidence} Late exposures cannot explain that.", p)

    def vitals(self, now: int, failure: str | None) -> Vitals:
        arms, latest = self.plan.experiment.arms, self.roster.arrivals.latest.max()
        return Vitals(
            self.plan.version,
            moment(now),
            dict(zip(arms, self.roster.counts(MEASURED).tolist(), strict=True)),
            dict(zip(arms, self.roster.counts(WARMING).tolist(), strict=True)),
            moment(latest * SECOND) if np.isfinite(latest) else None,
            moment(self._last_event) if self._last_event else None,
            tuple(self._harms.values()),
            self._mismatch,
            self.plan.unwatched,
            self.failure or failure,
        )

    def _live(self) -> list[int]:
        arms = self.plan.experiment.arms
        return [n for n, weight in enumerate(self.plan.weights) if weight and arms[n] not in self.plan.aborted]

    def _contests(
        self, definition: Definition, totals: Totals, length: int, place: int, elapsed: float
    ) -> Iterator[tuple[str, Contests]]:
        experiment, name, everyone = self.plan.experiment, definition.name, self.roster.units
        treatments = [n for n in self._live() if n and (experiment.arms[n], name) not in self._harms]
        units, values = totals.look(lambda units: everyone["marks"][units] < MIXED)
        arms, arm = len(experiment.arms), everyone["arm"][units]
        moments = moments_by_arm(values, arm, arms)
        if totals.formula.everyone:
            moments = _with_silent(moments, self.roster.counts(), totals.formula)
        affected = np.bincount(arm[values[:, 0] != 0], minlength=arms)
        family = (len(self.plan.watched) + len(self.plan.unwatched)) * (arms - 1)
        for each in treatments:
            pair = [0, each]
            gap = self.roster.arrivals.gap(pair)
            yield (
                experiment.arms[each],
                Contests(
                    moments.take(pair, 0).reshape(1, 2),
                    affected[None, pair],
                    np.array(self.plan.weights)[None, pair],
                    np.array([1 if definition.metrics[name].goal == "increase" else -1]),
                    alarms.tolerated(experiment.guardrails, name, place)[None] + alarms.slack(gap, elapsed),
                    alarms.window_share(length, place)[None] / family,
                ),
            )


def _with_silent(moments: Moments, units: Array, formula: Formula) -> Moments:
    """A unit without events has a numerator of zero."""
    mean = np.zeros(moments.mean.shape)
    mean[:, 1] = not formula.denominator
    silent = Moments(units - moments.count, mean, np.zeros(moments.second.shape), np.zeros(moments.third.shape))
    return Moments.concatenate([each.reshape(1, -1) for each in (moments, silent)], 0).pool(0).reshape(-1)
