"""One run as the watch follows it: its units, its open windows and its alarms. Times are microseconds since 1970."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import UTC, datetime
from typing import NamedTuple

import numpy as np

from twyman.lifecycle import alarms
from twyman.lifecycle.alarms import Arrivals, Contests
from twyman.lifecycle.vitals import Alarm, Vitals
from twyman.query.formula import Formula
from twyman.service.watching.index import hashed
from twyman.service.watching.plans import Definition, Plan
from twyman.service.watching.roster import (
    MEASURED,
    MIXED,
    SECOND,
    WARMING,
    Roster,
    moments_by_arm,
    no_arrivals,
    with_arrivals,
)
from twyman.service.watching.strata import Strata, matching
from twyman.service.watching.window import Suspicion, Window
from twyman.spec.designs.bandit import Bandit
from twyman.stats import batches
from twyman.stats.moments import Array, Moments
from twyman.stats.srm import expected_counts
from twyman.store.events.rows import TOLERATED_SKEW
from twyman.wording import counted, listed, number, p_clause, rate, setting

_HEARD_LATELY = 10 * SECOND
_MISMATCH_PAUSE = 60 * SECOND  # its look counts every unit


def moment(time: float) -> datetime:
    return datetime.fromtimestamp(time / SECOND, UTC)


class _Key(NamedTuple):
    identity: str  # of the definition
    length: int  # in seconds
    place: int


@dataclass(frozen=True)
class Subject:
    """What a contest is about."""

    definition: Definition
    arm: int
    key: _Key
    window: Window


class Followed:
    def __init__(self, plan: Plan) -> None:
        self.plan = plan
        self.roster = Roster(len(plan.weights), is_clustered=bool(plan.cluster))
        self.failure: str | None = None
        self.among_others: set[str] = set()  # the definitions that some events add nothing to
        self._windows: dict[_Key, Window] = {}
        self._arrivals: dict[str, Arrivals] = defaultdict(lambda: no_arrivals(len(plan.weights)))  # by definition
        self._closed: dict[str, float] = defaultdict(float)  # windows that ended by then have had their last look
        self._heard = np.zeros(len(plan.weights), np.int64)  # the time of each arm's latest event
        self._counted_at = 0
        self._harms: dict[tuple[str, str], Alarm] = {}
        self._mismatch: Alarm | None = None
        self._batches: Strata | None = None

    def hear(self, ids: Array, times: Array) -> bool:
        """Any event of an enrolled unit shows that data are arriving, since a healthy guardrail may never fire.

        False if none of these is known to be one.
        """
        if times.max(initial=0) - self._heard[self._live() or 0].min() > _HEARD_LATELY or self._is_suspect():
            self._note(units := self.roster.find(ids), times)
            return bool((units >= 0).any())
        return True

    def is_in_gap(self, times: Array) -> Array:
        found = np.zeros(len(times), bool)
        for start, end in self.plan.gaps:
            found |= (times >= start * SECOND) & (times < end * SECOND)
        return found

    def add(self, definition: Definition, formula: Formula, events: Array, earliest: int) -> None:
        """Each event joins the windows in which it happened, unless they have closed or opened before `earliest`."""
        units = self.roster.find(events["id"])
        events, units = events[units >= 0], units[units >= 0]
        if not len(events) or (origin := self.roster.origin) is None:
            return
        self._note(units, events["time"])
        selections = [each.selection for each in formula.measures if each.selection]
        limits = np.array([(each.delay, each.horizon if each.window else 2**62) for each in selections])
        age, (delay, horizon) = events["time"] - self.roster.units["time"][units], limits[events["measure"]].T
        counts = (age >= delay) & (age < horizon) & ~self.is_in_gap(events["time"])
        events, units = events[counts], units[counts]
        events["time"] = np.minimum(events["time"], events["received"] + int(TOLERATED_SKEW * SECOND))
        identity = definition.identity
        # A backfill says nothing of how long to wait.
        usual = events["received"] - events["time"] <= alarms.LEAST_WAIT * SECOND
        arm = self.roster.units["arm"][units[usual]]
        self._arrivals[identity] = with_arrivals(self._arrivals[identity], events[usual], arm)
        for length in alarms.WINDOWS:
            places = np.maximum(events["time"] - origin, 0) // (length * SECOND)
            for place in np.unique(places).tolist():
                key, opened = _Key(identity, length, place), origin + place * length * SECOND
                if key in self._windows or (opened >= earliest and opened + length * SECOND > self._closed[identity]):
                    own = places == place
                    self._windows.setdefault(key, Window(formula)).add(units[own], events[own])

    def contests(self, now: int, *, thorough: bool) -> Iterator[tuple[Subject, Contests]]:
        """Of the windows that have grown or are closing. Harm in one is only a suspicion."""
        experiment = self.plan.experiment
        self.roster.dismiss(
            hashed([*experiment.overrides, *(unit for each in experiment.exclude for unit in each.units)])
        )
        for each in self.plan.watched:
            wait = max(alarms.PROMPT * SECOND, self._patience(each, self._live()))
            self._closed[each.identity] = max(self._closed[each.identity], now - wait)
        for definition, key, window in self._open():
            arms = [each for each in self._unharmed(definition) if each not in window.suspicions]
            if arms and (thorough or self._is_closing(key) or window.totals.has_grown):
                yield from self._contests(definition, key, window, arms, now)

    def hearings(self, now: int) -> Iterator[tuple[Subject, Contests]]:
        """Of the suspicions that have waited for stragglers, on the events dated up to them. Closed windows go."""
        unfinished = set()  # these have later events, which still need a last look
        for definition, key, window in self._open():
            for arm, each in list(window.suspicions.items()):
                if arm not in self._unharmed(definition):
                    del window.suspicions[arm]
                elif now >= each.since + self._wait(definition, arm, each):
                    del window.suspicions[arm]
                    yield from self._contests(definition, key, window, [arm], now, each)
                    if each.until < window.dated:
                        unfinished.add(key)
        watched = {each.identity for each in self.plan.watched}
        self._windows = {
            key: window
            for key, window in self._windows.items()
            if key.identity in watched and (window.suspicions or key in unfinished or not self._is_closing(key))
        }

    def confirm(self, subject: Subject, now: int) -> None:
        """Harm must hold on all the events too, since stragglers may be dated by their sending."""
        for _, contest in self._contests(subject.definition, subject.key, subject.window, [subject.arm], now):
            if alarms.is_harm(p := alarms.harm_p(contest)).all():
                self._ring(subject, contest, float(p[0]))

    def _ring(self, subject: Subject, contest: Contests, p: float) -> None:
        name, harmed = subject.definition.name, self.plan.experiment.arms[subject.arm]
        written = rate if subject.window.totals.formula.is_rate else number
        noun = "cluster" if self.plan.cluster else "unit"
        control, treatment = (
            f"{written(mean) if np.isfinite(mean) else 'undefined'} in {variant} "
            f"({int(affected):,} of {counted(int(units), noun)} affected)"
            for variant, mean, affected, units in zip(
                (self.plan.experiment.control, harmed),
                *(each[0] for each in (contest.means, contest.affected, contest.moments.count)),
                strict=True,
            )
        )
        tolerance = self.plan.experiment.guardrails.get(name)
        beyond = f", beyond the {setting(tolerance)} tolerated" if tolerance else ""
        matched = " and the arms matched batch by batch" if self._strata() else ""
        evidence = (
            f"Since {moment(self._opened(subject.key)):%Y-%m-%d %H:%M:%S} UTC, {name} is {treatment} "
            f"against {control}{beyond}, with {p_clause(p)}{matched}."
        )
        self._harms.setdefault((harmed, name), Alarm(harmed, name, evidence, p))

    def count(self, now: int, *, thorough: bool) -> None:
        """Looks for a mismatch among the units that entered too long ago for late data to matter."""
        live = self._live()
        is_due = thorough or now - self._counted_at >= _MISMATCH_PAUSE
        if self._mismatch or len(live) < 2 or not is_due or self.plan.exposures.is_located or self.plan.cluster:
            return
        self._counted_at = now
        until = self.roster.arrivals.settled(live, now / SECOND, self.plan.exposures.lag.total_seconds()) * SECOND
        if strata := self._strata():
            counts, weights = strata.entrants(until)[:, live], strata.weights[:, live]
            p = batches.split_p(alarms.mismatch_p, counts, weights)
        else:
            counts, weights = self.roster.entrants(until)[None, live], np.array(self.plan.weights)[None, live]
            p = float(alarms.mismatch_p(counts, weights))
        if p is not None and p <= alarms.MISMATCH_BUDGET:
            figures = listed(
                f"{self.plan.experiment.arms[arm]} had {counted(int(seen), 'unit')} ({planned:,.0f} expected)"
                for arm, seen, planned in zip(live, counts.sum(0), expected_counts(counts, weights).sum(0), strict=True)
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
            moment(self._heard.max()) if self._heard.any() else None,
            tuple(self._harms.values()),
            self._mismatch,
            self.plan.unwatched,
            self.failure or failure,
            self._is_suspect(),
            bool(self.plan.cluster),
        )

    def _note(self, units: Array, times: Array) -> None:
        np.maximum.at(self._heard, self.roster.units["arm"][units[units >= 0]], times[units >= 0])

    def _is_suspect(self) -> bool:
        return any(window.suspicions for window in self._windows.values())

    def _strata(self) -> Strata | None:
        """None until a bandit's weights have changed."""
        experiment = self.plan.experiment
        if not (isinstance(experiment.design, Bandit) and experiment.phases):
            return None
        if self._batches is None or len(self._batches.phases) != len(experiment.phases):
            self._batches = Strata(experiment, experiment.design, self.roster)
        return self._batches

    def _live(self) -> list[int]:
        arms = self.plan.experiment.arms
        return [n for n, weight in enumerate(self.plan.weights) if weight and arms[n] not in self.plan.aborted]

    def _unharmed(self, definition: Definition) -> list[int]:
        return [n for n in self._live() if n and (self.plan.experiment.arms[n], definition.name) not in self._harms]

    def _open(self) -> list[tuple[Definition, _Key, Window]]:
        definitions = {each.identity: each for each in self.plan.watched}
        return [
            (definitions[key.identity], key, window)
            for key, window in self._windows.items()
            if key.identity in definitions
        ]

    def _opened(self, key: _Key) -> int:
        assert self.roster.origin is not None
        return self.roster.origin + key.place * key.length * SECOND

    def _is_closing(self, key: _Key) -> bool:
        return self._opened(key) + key.length * SECOND <= self._closed[key.identity]

    def _patience(self, definition: Definition, arms: list[int]) -> float:
        lag = max(log.lag for log in (self.plan.exposures, *definition.sources.values())).total_seconds()
        return alarms.patience([self.roster.arrivals, self._arrivals[definition.identity]], arms, lag) * SECOND

    def _wait(self, definition: Definition, arm: int, suspicion: Suspicion) -> float:
        """An arm that has sent nothing from about the time of the harm may be holding its events back."""
        # Where nothing but errors is tracked, a healthy control has nothing to send.
        talkers = [0, arm] if definition.identity in self.among_others else [arm]
        is_stalled = self._heard[talkers].min() < suspicion.until - _HEARD_LATELY
        return max(self._patience(definition, [0, arm]), alarms.STALLED * SECOND if is_stalled else 0)

    def _contests(
        self,
        definition: Definition,
        key: _Key,
        window: Window,
        treatments: list[int],
        now: int,
        past: Suspicion | None = None,
    ) -> Iterator[tuple[Subject, Contests]]:
        totals, until = (past.totals, past.until) if past else (window.totals, np.inf)
        experiment, name, everyone = self.plan.experiment, definition.name, self.roster.units
        (_, length, place), opened = key, self._opened(key)
        elapsed = min((now - opened) / SECOND, length)

        def is_counted(units: Array | slice) -> Array:
            return np.asarray((everyone["marks"][units] < MIXED) & (everyone["time"][units] <= until))

        units, values = totals.look(is_counted)
        arms, cell = len(experiment.arms), everyone["arm"][units]
        if strata := self._strata():
            cell, entered = strata.cells(everyone[units]), strata.counted(until, now)
            cell, values = cell[cell >= 0], values[cell >= 0]
        else:
            entered = self.roster.entrants(until, MIXED) if past else self.roster.counts()
        if clusters := self.roster.clusters:
            cell, values = clusters.means(totals.formula, units, values, is_counted(slice(None)))
        moments = moments_by_arm(values, cell, entered.size)
        if totals.formula.everyone and not clusters:
            moments = _with_silent(moments, entered.ravel(), totals.formula)
        moments = moments.reshape(-1, arms)
        affected = np.bincount(cell[values[:, 0] != 0], minlength=entered.size).reshape(-1, arms)
        # A scorecard weighs clusters by their size, so a small dip in their plain mean may be made up as well.
        margin = alarms.tolerated(experiment.guardrails, name, place + bool(clusters))
        family = (len(self.plan.watched) + len(self.plan.unwatched)) * (arms - 1)
        for each in treatments:
            pair = [0, each]
            gap = self.roster.arrivals.gap(pair)
            own, hit, planned = moments.take(pair, 1), affected[:, pair], np.array(self.plan.weights)[None, pair]
            if strata:
                own, hit, planned = _matched(own, hit, entered[:, pair])
            yield (
                Subject(definition, each, key, window),
                Contests(
                    own,
                    hit,
                    planned,
                    np.array([1 if definition.metrics[name].goal == "increase" else -1]),
                    margin[None] + alarms.slack(gap, elapsed),
                    alarms.window_share(length, place)[None] / family,
                ),
            )


def _matched(moments: Moments, affected: Array, entered: Array) -> tuple[Moments, Array, Array]:
    """Two arms' batches, pooled in the same proportions; with their affected units and their sizes."""
    kept = matching(entered)
    return moments.resized(moments.count * kept).pool(0), (affected * kept).sum(0)[None], (entered * kept).sum(0)[None]


def _with_silent(moments: Moments, units: Array, formula: Formula) -> Moments:
    """A unit without events has a numerator of zero."""
    mean = np.zeros(moments.mean.shape)
    mean[:, 1] = not formula.denominator
    silent = Moments(units - moments.count, mean, np.zeros(moments.second.shape), np.zeros(moments.third.shape))
    return Moments.concatenate([each.reshape(1, -1) for each in (moments, silent)], 0).pool(0).reshape(-1)
