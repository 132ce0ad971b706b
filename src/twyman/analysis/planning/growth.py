"""Units and noise at any number of weeks: as replayed, or carried on by the trend of the replays."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import replace

from twyman.analysis.planning.replay import Replay
from twyman.analysis.planning.sizing import Noise


class Growth:
    def __init__(self, replays: Sequence[Replay]) -> None:
        """The replays are of 1, 2, ... weeks."""
        self._replays = replays
        self.measured_weeks = len(replays)
        self.adjusted_weeks = sum(each.is_adjusted for each in replays)
        self._units = {weeks: each.units for weeks, each in enumerate(replays, 1)}

    def units(self, weeks: int) -> int:
        return self._units[weeks] if weeks in self._units else round(_onward(self._units, weeks))

    def obstacle(self, metric: str) -> str | None:
        """Why even the longest replay could not measure this metric."""
        found = self._replays[-1].noise[metric]
        return found if isinstance(found, str) else None

    def has_trend(self, metric: str) -> bool:
        return not self.obstacle(metric) and len(self._measured(metric)) > 1

    def noise(self, metric: str, weeks: int) -> Noise | None:
        known = self._measured(metric)
        if weeks <= self.measured_weeks or not self.has_trend(metric):
            return known.get(weeks)
        precision = _onward({each: self._units[each] / noise.variance for each, noise in known.items()}, weeks)
        last = known[self.measured_weeks]
        size = _onward({each: abs(noise.baseline) for each, noise in known.items()}, weeks)
        # A rate cannot grow past everyone.
        size = min(size, 1) if last.active and math.isclose(last.baseline, last.active) else size
        return replace(last, baseline=math.copysign(size, last.baseline), variance=self.units(weeks) / precision)

    def _measured(self, metric: str) -> dict[int, Noise]:
        """A replay that leaves no room for a pre-period keeps the gain of the longest one that does."""
        known, gain = {}, 0.0
        for weeks, each in enumerate(self._replays, 1):
            if isinstance(noise := each.noise[metric], str):
                continue
            if each.is_adjusted:
                known[weeks], gain = noise, noise.variance_reduction
            else:
                known[weeks] = replace(noise, variance=noise.variance * (1 - gain), variance_reduction=gain)
        return known


def _onward(known: Mapping[int, float], weeks: int) -> float:
    """A power of time through the later half of what is known: never falling, and never faster than time."""
    last = max(known)
    earlier = min((each for each in known if each < last), key=lambda each: abs(each - last / 2), default=None)
    if earlier is None or not known[earlier]:
        return known[last] * weeks / last
    exponent = math.log(known[last] / known[earlier]) / math.log(last / earlier)
    return known[last] * math.pow(weeks / last, min(max(exponent, 0), 1))
