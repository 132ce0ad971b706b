"""Where and when a sample ratio mismatch arose: the smallest part without which the split is as planned."""

import json
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import timedelta

import numpy as np

from twyman.checks.census import Census
from twyman.checks.evidence import Evidence
from twyman.checks.splits import share_chart
from twyman.scorecard import Chart, Line
from twyman.stats import srm
from twyman.stats.moments import Array, divide
from twyman.wording import listed, percent

_PLAUSIBLE = 0.01  # a split with a larger p-value counts as sound
_CLEARLY = 12  # in chi-square, which allows for having searched a hundred parts
_MOST_POINTS = 60


@dataclass(frozen=True)
class Cause:
    story: str
    cure: str
    chart: Chart | None = None
    place: str = ""  # where it lies, if that is known


@dataclass(frozen=True)
class _Part:
    counts: Array  # by [phase, arm]
    where: str
    exclusion: str  # as it is written in a spec
    chart: Chart


def diagnose(evidence: Evidence) -> Cause:
    census = evidence.census
    if cause := _filter(census):
        return cause
    arm = _furthest_arm(census)
    parts = [*_segments(census, arm), *_days(evidence, arm)]
    if confined := [each for each in parts if _holds_it_all(census, each.counts)]:
        worst = max(confined, key=lambda each: _statistic(census, each.counts))
        share = percent(worst.counts[:, arm].sum() / worst.counts.sum())
        way_out = (
            f"To analyse the rest meanwhile, add `exclude: [{{{worst.exclusion}, reason: ...}}]` to the experiment."
        )
        return Cause(
            f"It lies {worst.where}, where {census.arms[arm]} has {share}. Elsewhere the split is as planned.",
            way_out if evidence.period else "",
            worst.chart,
            worst.where,
        )
    looked = ["day"] * (len(census.entrants) > 1) + ["segment"] * bool(census.segments)
    story = f"It is not confined to one {' or '.join(looked)}." if looked else ""
    if census.several >= np.abs(census.counts - srm.expected_counts(census.counts, census.weights)).sum():
        story += f" The {census.several:,} left out for seeing several variants are enough to account for it."
    cure = "" if census.segments else "Name segments, such as the browser, to see where it lies."
    return Cause(story.strip(), cure, parts[-1].chart if parts else None)


def _is_sound(census: Census, counts: Array) -> bool:
    p = srm.chi_square_p(counts, census.weights)
    return p is not None and p > _PLAUSIBLE


def _statistic(census: Census, counts: Array) -> float:
    expected = srm.expected_counts(counts, census.weights)
    return float(divide((counts - expected) ** 2, expected).sum())


def _holds_it_all(census: Census, part: Array) -> bool:
    """The rest is sound, and the mismatch stands out more in the part than in the whole."""
    stands_out = _statistic(census, part) > _statistic(census, census.counts) + _CLEARLY
    return stands_out and _is_sound(census, census.counts - part)


def _filter(census: Census) -> Cause | None:
    befores = census.before_removals
    for removal, before in reversed(list(zip(census.removals, befores, strict=True))):
        if _is_sound(census, before):
            removed = listed(f"{int(n):,} from {arm}" for arm, n in zip(census.arms, removal.units.sum(0), strict=True))
            shares = tuple(divide(removal.units.sum(0), before.sum(0)).tolist())
            return Cause(
                f"The split was as planned until {removal.rule} took {removed}.",
                "A filter must not depend on anything that the treatment changes: correct that one.",
                Chart(
                    f"Share of units taken by {removal.rule}", "bars", "share", census.arms, (Line("Taken", shares),)
                ),
            )
    return None


def _furthest_arm(census: Census) -> int:
    """A treatment, since the control is its mirror when there are two arms."""
    expected = srm.expected_counts(census.counts, census.weights).sum(0)
    return 1 + int(divide((census.counts.sum(0) - expected) ** 2, expected + 1)[1:].argmax())


def _segments(census: Census, arm: int) -> Iterator[_Part]:
    if census.by_segment is None:
        return
    counts = np.moveaxis(census.by_segment, -1, 0)
    for name in dict.fromkeys(each.name for each in census.segments):
        places = [n for n, each in enumerate(census.segments) if each.name == name]
        labels = tuple(census.segments[n].value for n in places)
        for place, value in zip(places, labels, strict=True):
            chart = _chart(census, arm, counts[places], name, labels, (value,))
            yield _Part(
                counts[place],
                f"in {name} = {value}",
                f"segment: {json.dumps({name: value}, ensure_ascii=False)}",
                chart,
            )


def _days(evidence: Evidence, arm: int) -> Iterator[_Part]:
    """The run of days that departs most from the plan."""
    census, period = evidence.census, evidence.period
    entrants = census.entrants
    if period is None or len(entrants) < 2:
        return
    expected = srm.expected_counts(entrants, census.weights)[..., arm].sum(1)
    gap, size = (np.append(0, each.cumsum()) for each in (entrants[..., arm].sum(1) - expected, expected))
    runs = [
        divide((gap[first + 1 :] - gap[first]) ** 2, size[first + 1 :] - size[first]) for first in range(len(entrants))
    ]
    first = int(np.argmax([each.max() for each in runs]))
    end = first + 1 + int(runs[first].argmax())

    def date(day: int) -> str:
        return f"{period.start + timedelta(days=day):%Y-%m-%d}"

    edges = np.arange(0, len(entrants), -(-len(entrants) // _MOST_POINTS))
    labels = tuple(date(int(day)) for day in edges)
    marked = tuple(label for day, label in zip(edges, labels, strict=True) if first <= day < end)
    chart = _chart(census, arm, np.add.reduceat(entrants, edges), None, labels, marked)
    when = f"on {date(first)}" if end == first + 1 else f"from {date(first)} to {date(end - 1)}"
    start, stop = (f"{period.start + timedelta(days=day):%Y-%m-%dT%H:%MZ}" for day in (first, end))
    yield _Part(entrants[first:end].sum(0), f"among units that entered {when}", f"start: {start}, end: {stop}", chart)


def _chart(
    census: Census, arm: int, counts: Array, by: str | None, labels: tuple[str, ...], marked: tuple[str, ...]
) -> Chart:
    """`counts` runs over [label, phase, arm]."""
    return share_chart(
        census, arm, by, labels, counts.sum(1), srm.expected_counts(counts, census.weights).sum(1), marked
    )
