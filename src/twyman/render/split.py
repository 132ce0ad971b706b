"""The result of `twyman srm`, for a terminal."""

from textwrap import wrap

from twyman.analysis.split import Split
from twyman.render.terminal import WIDTH
from twyman.stats.srm import ONE_LOOK_LEVEL, SEQUENTIAL_LEVEL


def to_text(split: Split) -> str:
    total = sum(split.counts)
    size = max(len(f"{total:,}"), len("expected"))
    lines = [f"  variant  {'units':>{size}}  {'expected':>{size}}    share  planned"]
    for place, (count, expected) in enumerate(zip(split.counts, split.expected, strict=True), 1):
        lines.append(
            f"  {place:<7}  {count:{size},}  {expected:{size},.0f}  {count / total:7.2%}  {expected / total:7.2%}"
        )
    once = "too few units" if split.chi_square_p is None else _p(split.chi_square_p, ONE_LOOK_LEVEL)
    tests = [
        f"  Chi-square, for one look at the end:  {once}",
        f"  Sequential, for any number of looks:  {_p(split.sequential_p, SEQUENTIAL_LEVEL)}",
    ]
    return "\n".join([*wrap(split.conclusion, WIDTH), "", *lines, "", *tests])


def _p(p: float, level: float) -> str:
    return f"{f'p = {p:.2g}' if p else 'p < 1e-300'} (a mismatch at {level} or less)"
