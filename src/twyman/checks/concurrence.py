"""Arms that hardly overlap in time, as in a comparison of before and after."""

from collections.abc import Iterator

import numpy as np

from twyman.checks.census import Census
from twyman.stats.moments import divide
from twyman.wording import days

_APART = 2  # standard deviations between the mean times of entry. One arm straight after another gives 3.5
_FEWEST_WITH_TIMES = 20
_SAME_MOMENT = 1 / 1440  # of a day
_LEAST_OVERLAP = 0.1
_FEWEST_WITH_DATES = 50


def apart(census: Census) -> str | None:
    """What shows that some arm did not run beside the control."""
    return next(_by_time(census), None) or next(_by_date(census), None)


def _by_time(census: Census) -> Iterator[str]:
    if (entries := census.entries) is None:
        return
    gap, spread = np.abs(entries.mean - entries.mean[:, :1]), np.sqrt((entries.variance + entries.variance[:, :1]) / 2)
    enough = np.minimum(census.counts, census.counts[:, :1]) >= _FEWEST_WITH_TIMES
    for phase, arm in np.argwhere(enough & (gap > _APART * spread) & (gap > _SAME_MOMENT)).tolist():
        spans = " and ".join(
            f"{census.arms[each]} from day {days(entries.first[phase, each])} to {days(entries.last[phase, each])}"
            for each in (0, arm)
        )
        yield f"units entered {spans}, counted from the start"


def _by_date(census: Census) -> Iterator[str]:
    """A table has no times, but a segment may hold dates."""
    if census.by_segment is None:
        return
    for name in filter(census.is_calendar, dict.fromkeys(each.name for each in census.segments)):
        counts = census.by_segment.sum(0)[:, [each.name == name for each in census.segments]]
        totals = counts.sum(1)
        shares = divide(counts, totals[:, None])
        enough = np.minimum(totals, totals[0]) >= _FEWEST_WITH_DATES
        for arm in np.flatnonzero(enough & (np.minimum(shares, shares[0]).sum(1) < _LEAST_OVERLAP)):
            yield f"{census.arms[0]} and {census.arms[arm]} have hardly a value of {name} in common"
