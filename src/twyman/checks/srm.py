"""Sample ratio mismatch: the arms hold other shares of the units than were planned."""

from twyman.checks.evidence import Census, Evidence
from twyman.scorecard import Finding
from twyman.stats import srm
from twyman.stats.moments import divide
from twyman.wording import listed, p_clause, percent

ONE_LOOK_LEVEL = 0.001
SEQUENTIAL_LEVEL = 0.002


def check(evidence: Evidence) -> Finding:
    census = evidence.census
    if not census.counts.any():
        return Finding("srm", "skipped", f"There is no split to test. It needs {census.noun}s in the planned variants.")
    by_day = srm.sequential_p(census.entrants.cumsum(0), census.weights)
    sequential = float(by_day.min())
    # A test for one look would raise false alarms if it ran each day of a running experiment.
    once = srm.chi_square_p(census.entrants[: evidence.judged_day].sum(0), census.weights)
    if once is not None and once <= ONE_LOOK_LEVEL:
        p = once
    elif sequential <= SEQUENTIAL_LEVEL:
        p = sequential
    else:
        p = sequential if once is None else once
        message = f"The split is consistent with the plan ({p_clause(p)}; a mismatch needs about {ONE_LOOK_LEVEL})."
        return Finding("srm", "pass", message, p_value=p)

    healed = by_day[-1] > SEQUENTIAL_LEVEL and (once is None or once > ONE_LOOK_LEVEL)
    day = int(by_day.argmin()) if healed else len(by_day) - 1
    when = f"By day {day + 1}, the" if healed else "The"
    changes = ", with any ramp or rollout declared (`phases`, `end`)" if len(by_day) > 1 else ""
    return Finding(
        "srm",
        "block",
        f"{when} split did not match the plan ({p_clause(p)}): {_split(census, day)}. {census.noun.capitalize()}s were "
        "probably lost or added in one arm, so the arms are no longer alike and any difference may come from that.",
        f"Check that {census.plan_hint} state the split that really ran{changes}. If so, look for a step that treats "
        "the arms differently: a redirect, a crash before the exposure is logged, a bot filter, or a filter on the "
        "export.",
        p_value=p,
    )


def _split(census: Census, day: int) -> str:
    counts = census.entrants[: day + 1].sum(0)
    expected = srm.expected_counts(counts, census.weights)
    phase = int(divide((counts - expected) ** 2, expected + 1).sum(1).argmax())
    total = counts[phase].sum()
    arms = listed(
        f"{arm} has {int(count):,} ({percent(count / total)}, planned {percent(planned / total)})"
        for arm, count, planned in zip(census.arms, counts[phase], expected[phase], strict=True)
    )
    return arms if len(counts) == 1 else f"in phase {phase + 1}, {arms}"
