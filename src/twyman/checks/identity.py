"""People who saw several variants under different ids, and whether they could overturn the verdict."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass

import numpy as np
from scipy.special import ndtri

from twyman.checks import responses
from twyman.checks.effects import Effects, UnitMoments
from twyman.checks.evidence import Evidence, Request
from twyman.checks.roster import members
from twyman.scorecard import Finding, MetricInfo
from twyman.spec.experiment import Questions
from twyman.stats.inference import Comparison
from twyman.stats.moments import Array
from twyman.wording import counted, listed, percent

NAME = "identity"
MATERIAL_SHARE = 0.05
_NEGLIGIBLE_SHARE = 0.01  # whose dilution could tip only a result that any few units would
_MATERIAL_Z = 0.5  # a smaller move across a threshold is the noise of leaving any units out


@dataclass(frozen=True)
class Headcount:
    further_units: int  # beyond each person's first
    mixed_people: int  # who have units in several variants
    mixed_units: int
    linked_ids: int  # that are not units, and whose events count for one
    hubs: int  # ids that were linked to too many others to be one person's
    numbers_collide: bool  # so that a number meant one id in each column


@dataclass(frozen=True)
class People(Request[Headcount]):
    pass


@dataclass(frozen=True)
class SingleIds(Request[Mapping[str, UnitMoments]]):
    """The units whose person has no other unit.

    Leaving out only those who saw several variants would take more of the people with many ids from a smaller arm.
    """

    metrics: tuple[str, ...]


def check(evidence: Evidence) -> Finding:
    count = evidence.ask(People())
    if count is None:
        message = "Nothing says which ids are one person. It needs logs, and a table of links in `identities`."
        return Finding(NAME, "skipped", message)
    if not (count.further_units or count.linked_ids or count.hubs):
        message = "The table in `identities` links no unit to another id. It needs rows, with ids spelt as in the logs."
        return Finding(NAME, "skipped", message)
    units = int(members(evidence.census).sum())
    joined = _joined(count, units)
    if not count.mixed_people:
        return Finding(NAME, "pass", f"No person saw several variants. {joined}", count=0)

    share = count.mixed_units / units
    seen = f"{_people(count.mixed_people)} saw several variants, under ids that are {percent(share)} of the units."
    # At worst each of their units shows the other variant's effect, which counts twice against a difference.
    dilution = f"That hides about {percent(share)} of any real effect, and at worst {percent(min(2 * share, 1))}."
    effects = None if evidence.is_running else evidence.effects
    tipped = list(_tipped(evidence, effects, share)) if effects else []
    if tipped:
        verdict = f" They could overturn the verdict on {listed(tipped)}."
    elif effects and any(each.name in effects.moments for each in effects.decisive):
        verdict = " Without them the conclusions are the same."
    else:
        verdict = ""
    if not tipped and share < MATERIAL_SHARE:
        return Finding(NAME, "pass", f"{seen} {dilution}{verdict} {joined}", count=count.mixed_people)
    return Finding(
        NAME,
        "warn",
        f"{seen} {dilution}{verdict} Someone who meets both versions may act like nobody who has only one, so the "
        f"result may not hold after launch. {joined}",
        "Randomise by an id that stays with the person, such as the account, or keep the first variant after sign-in. "
        "Then run the experiment again.",
        count=count.mixed_people,
    )


def _people(count: int) -> str:
    return "1 person" if count == 1 else f"{count:,} people"


def _joined(count: Headcount, units: int) -> str:
    parts = [f"The {counted(units, 'unit')} join up into {_people(units - count.further_units)}."]
    if count.linked_ids:
        parts.append(f"Events under {counted(count.linked_ids, 'linked id')} count for the person's first unit.")
    if count.hubs:
        parts.append(f"Ignored, as shared by too many: {counted(count.hubs, 'id')}.")
    if count.numbers_collide:
        parts.append("The same number in two columns was read as two ids.")
    return " ".join(parts)


def _tipped(evidence: Evidence, effects: Effects, share: float) -> Iterator[str]:
    """The decision metrics that would be read another way without these people, or without their dilution."""
    questions, names = evidence.questions, tuple(each.name for each in effects.decisive if each.name in effects.moments)
    singles = (evidence.ask(SingleIds(names)) if names else None) or {}
    stretch = 1 / max(1 - 2 * share, 0.01) if share > _NEGLIGIBLE_SHARE else 1
    for metric in effects.decisive:
        without = singles[metric.name].compared() if metric.name in singles else None
        for arm in range(len(effects.treatments)):
            everyone = responses.picked(effects.comparison, effects.places[metric.name], arm, [0])
            if everyone.obstacle()[0] == 0 and (
                _is_hidden(everyone, metric, questions, stretch)
                or (without is not None and _differs(everyone, responses.picked(without, 0, arm, [0]), questions))
            ):
                yield metric.name
                break


def _is_hidden(result: Comparison, metric: MetricInfo, questions: Questions, stretch: float) -> bool:
    """Undiluted, it would be significant, or would no longer rule out the gain or the harm that it does."""
    critical = -float(ndtri(questions.alpha / questions.sides))
    _, *limits = result.lift(result.critical(critical))
    worst, best = sorted(float(each[0]) * metric.sign for each in limits)
    size = abs(float(result.z[0]))
    is_open = size < critical
    bounds = [
        (size, critical),
        (-worst, metric.tolerance),
        (best, questions.mde if metric.role == "oec" and is_open else None),
    ]
    return any(bound is not None and value < bound <= value * stretch for value, bound in bounds)


def _differs(everyone: Comparison, without: Comparison, questions: Questions) -> bool:
    if without.obstacle()[0] != 0:
        return True
    critical = -ndtri(np.array([questions.alpha, questions.ship_p]) / questions.sides)

    def conclusion(z: Array) -> list[float]:
        return list(np.sign(z) * (np.abs(z) >= critical))

    return conclusion(everyone.z) != conclusion(without.z) and abs(float((everyone.z - without.z)[0])) >= _MATERIAL_Z
