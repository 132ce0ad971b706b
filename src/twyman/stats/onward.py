"""The share of the units at one step that get to a later one, from the two steps' own rates."""

from twyman.stats.inference import Comparison, compare
from twyman.stats.moments import Moments, divide


def compare_onward(earlier: Moments, later: Moments) -> Comparison:
    """Both are of a flag over the same units, and whoever has the later flag has the earlier."""
    started, finished = ((each.count * each.mean[..., 0]).round() for each in (earlier, later))
    share = divide(finished, started)
    second = finished * (1 - share)
    flags = Moments(
        started, share[..., None], second[..., None, None], (second * (1 - 2 * share))[..., None, None, None]
    )
    return compare(flags, flags, finished)
