"""Who was tested and when, and so what a result does not cover."""

import math
from collections.abc import Iterator

from twyman.analysis.study import Study
from twyman.wording import counted, days, listed

_DAY = 86_400
_SHARE_TO_NAME = 0.9


def scope(study: Study) -> Iterator[str]:
    census, period = study.evidence.census, study.period
    noun = study.metrics[0].noun if study.metrics else census.noun
    who = counted(study.units, noun) + (" that met the trigger" if study.evidence.triggering else "")
    if period is None:
        yield f"Tested: {who}. The input does not say when, so the result holds for that time and those units only."
    else:
        seconds = (period.cutoff - period.start).total_seconds()
        length = f"{days(seconds / _DAY)} days" if seconds >= _DAY / 10 else counted(math.ceil(seconds / 60), "minute")
        span = f"from {period.start:%Y-%m-%d %H:%M} to {period.cutoff:%Y-%m-%d %H:%M} UTC"
        yield f"Tested: {who}, {span} ({length})."
        yield (
            f"Not covered: effects that take longer than {length} to appear or to fade, other seasons, and people "
            "who did not come in that time. Frequent visitors count for more here than they would in a longer test."
        )
    if study.targeted:
        yield f"Only units targeted by {listed(study.targeted)} took part. Others may respond differently."
    if dominant := list(_dominant(study)):
        yield f"Nearly all units have {listed(dominant)}, so the result says little about the rest."
    if study.exclusions:
        yield f"Also not covered, since they were excluded: {listed(each.what for each in study.exclusions)}."
    if not study.is_randomised:
        yield "This assumes that units were assigned at random, which no file can prove."


def _dominant(study: Study) -> Iterator[str]:
    census = study.evidence.census
    if census.by_segment is not None:
        counts = dict(zip(census.segments, census.by_segment.sum((0, 1)), strict=True))
        for segment, count in counts.items():
            # A cluster is counted under each value that it has.
            total = sum(own for other, own in counts.items() if other.name == segment.name)
            if count >= _SHARE_TO_NAME * max(total, 1):
                yield f"{segment.name} = {segment.value}"
