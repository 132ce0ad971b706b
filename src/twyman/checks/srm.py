"""Sample ratio mismatch: the arms hold other shares of the units than were planned."""

from dataclasses import replace

import numpy as np

from twyman.checks.budgets import BLOCKS
from twyman.checks.census import Census
from twyman.checks.concurrence import apart
from twyman.checks.evidence import Evidence
from twyman.checks.srm_causes import Cause, diagnose
from twyman.scorecard import Finding
from twyman.stats import batches, srm
from twyman.stats.moments import divide
from twyman.stats.srm import ONE_LOOK_LEVEL, SEQUENTIAL_LEVEL
from twyman.wording import counted, p_clause


def check(evidence: Evidence) -> Finding:
    census = evidence.census.testable
    unsettled = int(evidence.census.counts.sum() - census.counts.sum())
    if not census.counts.any():
        return Finding("srm", "skipped", f"There is no split to test. It needs {census.noun}s in the planned variants.")
    if sign := apart(census):
        return _not_concurrent(sign)
    # A test for one look would raise false alarms if it ran each day of a running experiment.
    so_far, judged = census.entrants.cumsum(0), census.entrants[: evidence.judged_day].sum(0)
    if is_batched := evidence.census.settled is not None:
        by_day = np.array([batches.split_p(srm.sequential_p, each, census.weights) for each in so_far])
        once = batches.split_p(srm.chi_square_p, judged, census.weights)
    else:
        by_day, once = srm.sequential_p(so_far, census.weights), srm.chi_square_p(judged, census.weights)
    sequential = float(by_day.min())
    if once is not None and once <= ONE_LOOK_LEVEL:
        p = once
    elif sequential <= SEQUENTIAL_LEVEL:
        p = sequential
    else:
        p = sequential if once is None else once
        message = f"The split is consistent with the plan ({p_clause(p)}; a mismatch needs about {ONE_LOOK_LEVEL})."
        if unsettled:
            message += f" That is without the {counted(unsettled, 'unit')} that entered as the weights were changing."
        return _before_trigger(evidence) or Finding("srm", "pass", message, p_value=p)

    healed = by_day[-1] > SEQUENTIAL_LEVEL and (once is None or once > ONE_LOOK_LEVEL)
    day = int(by_day.argmin()) if healed else len(by_day) - 1
    when = f"By day {day + 1}, the" if healed else "The"
    seen = f"{when} split did not match the plan ({p_clause(p)}): {_split(census, day)}."
    if is_batched:
        expected = srm.expected_counts(so_far[day], census.weights)
        seen += f" Over all the batches, {census.described(so_far[day].sum(0), expected.sum(0))}."
    return _mismatch(census, seen, p, diagnose(replace(evidence, census=_up_to(census, day) if healed else census)))


def _mismatch(census: Census, seen: str, p: float, cause: Cause) -> Finding:
    changes = ", with any ramp or rollout declared (`phases`, `end`)" if len(census.entrants) > 1 else ""
    why = (
        f"{census.noun.capitalize()}s were probably lost or added in one arm, so the arms are no longer alike and any "
        "difference may come from that."
    )
    plan = "" if cause.place else f"Check that {census.plan_hint} state the split that really ran{changes}. "
    usual = (
        f"{plan}Look for a step that treats the arms differently{cause.place and f' {cause.place}'}: a redirect, a "
        "crash before the exposure is logged, a bot filter, or a filter on the export."
    )
    message, remedy = (" ".join(filter(None, each)) for each in [(seen, cause.story, why), (usual, cause.cure)])
    return Finding("srm", "block", message, remedy, p_value=p, chart=cause.chart)


def _up_to(census: Census, day: int) -> Census:
    return replace(census, entrants=census.entrants[: day + 1], by_segment=None, removals=())


def _not_concurrent(sign: str) -> Finding:
    return Finding(
        "srm",
        "block",
        f"The arms did not run at the same time: {sign}. Whatever else changed in between (the weekday, the season, "
        "a campaign) is mixed up with the treatment.",
        "Run the variants side by side, and assign each unit at random. If they did overlap for a while, analyse only "
        "that time.",
    )


def _before_trigger(evidence: Evidence) -> Finding | None:
    """Those who trigger can be evenly split by chance while those who were exposed are not."""
    census = evidence.census.testable
    if evidence.triggering is None:
        return None
    exposed = census.before_removals[-1]
    once = None if evidence.is_running else srm.chi_square_p(exposed, census.weights)
    p = float(srm.sequential_p(exposed, census.weights)) if once is None else once
    if p > BLOCKS["trigger"]:
        return None
    split = _split(replace(census, entrants=exposed[None]), 0)
    seen = f"Before the trigger, the split did not match the plan ({p_clause(p)}): {split}."
    return _mismatch(census, seen, p, Cause("", ""))


def _split(census: Census, day: int) -> str:
    counts = census.entrants[: day + 1].sum(0)
    expected = srm.expected_counts(counts, census.weights)
    phase = int(divide((counts - expected) ** 2, expected + 1).sum(1).argmax())
    arms = census.described(counts[phase], expected[phase])
    return arms if len(counts) == 1 else f"in phase {phase + 1}, {arms}"
