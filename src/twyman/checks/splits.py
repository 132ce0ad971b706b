"""The split of the units within each segment value and each day of entry, against the plan."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from twyman.checks.budgets import WARNINGS
from twyman.checks.census import Census
from twyman.checks.evidence import Evidence
from twyman.scorecard import Chart, Line
from twyman.stats import shares, srm
from twyman.stats.moments import Array, divide


@dataclass(frozen=True)
class Split:
    dimension: str | None  # None for a day of entry
    value: str
    counts: Array  # by arm
    expected: Array
    p_value: float  # allowing for the number of groups

    @property
    def label(self) -> str:
        return self.value if self.dimension is None else f"{self.dimension} = {self.value}"

    @property
    def misfit(self) -> float:
        return float(divide((self.counts - self.expected) ** 2, self.expected + 1).sum())


def splits(evidence: Evidence) -> list[Split]:
    """Every segment value and day that has units."""
    census = evidence.census.testable
    names, counts = _groups(census)
    if not names:
        return []
    if evidence.maturity is None:
        p = shares.split_p(counts, census.weights)
    else:
        p = srm.sequential_p(counts, census.weights)
        if evidence.judged_day is None:  # the plan has run out, which allows one sharper look
            p = 2 * np.minimum(p, shares.split_p(counts, census.weights))
    expected, adjusted = srm.expected_counts(counts, census.weights).sum(1), np.minimum(p * len(names), 1)
    return [Split(*name, counts[n].sum(0), expected[n], float(adjusted[n])) for n, name in enumerate(names)]


def lopsided(evidence: Evidence) -> list[Split]:
    """The segment values and days whose split departs from the plan, the worst first."""
    found = [each for each in splits(evidence) if each.p_value <= WARNINGS["srm_segment"]]
    return sorted(found, key=lambda each: (each.p_value, -each.misfit))


def chart(evidence: Evidence, worst: Split) -> Chart:
    """The share of one arm, the furthest from its plan in `worst`, in each group of that dimension."""
    groups = [each for each in splits(evidence) if each.dimension == worst.dimension]
    gaps = np.abs(worst.counts - worst.expected)
    arm = int(np.flatnonzero(np.isclose(gaps, gaps.max()))[-1])  # of two arms, the treatment
    counts, expected = np.array([each.counts for each in groups]), np.array([each.expected for each in groups])
    marked = tuple(each.value for each in groups if each.p_value <= WARNINGS["srm_segment"])
    return share_chart(evidence.census, arm, worst.dimension, [each.value for each in groups], counts, expected, marked)


def share_chart(
    census: Census,
    arm: int,
    dimension: str | None,
    labels: Sequence[str],
    counts: Array,
    expected: Array,
    marked: tuple[str, ...],
) -> Chart:
    """One arm's share against the plan, by a segment or else by day of entry. The arrays run over [label, arm]."""
    name, totals = census.arms[arm], counts.sum(1).tolist()
    seen, planned = (
        tuple(part / total if total else None for part, total in zip(each[:, arm].tolist(), totals, strict=True))
        for each in (counts, expected)
    )
    known = [each for each in planned if each is not None]
    is_steady = np.allclose(known, known[0])
    return Chart(
        f"Share of {census.noun}s in {name}, by {dimension or 'day of entry'}",
        "bars" if dimension else "path",
        "share",
        tuple(labels),
        (Line(name, seen),) if is_steady else (Line(name, seen), Line("planned", planned)),
        reference=known[0] if is_steady else None,
        marked=marked,
    )


def _groups(census: Census) -> tuple[list[tuple[str | None, str]], Array]:
    """With their counts over [group, phase, arm]. A dimension's only value is the total, and is left out."""
    found: dict[str | None, dict[str, Array]] = {}
    if census.by_segment is not None:
        for segment, counts in zip(census.segments, np.moveaxis(census.by_segment, -1, 0), strict=True):
            if counts.any():
                found.setdefault(segment.name, {})[segment.value] = counts
    found[None] = {f"day {day + 1}": counts for day, counts in enumerate(census.entrants) if counts.any()}
    names = [(name, value) for name, values in found.items() if len(values) > 1 for value in values]
    return names, np.array([found[name][value] for name, value in names])
