"""Keeps a check with many warnings readable."""

from collections.abc import Collection, Iterable, Sequence
from dataclasses import replace
from typing import TypeVar

from twyman.scorecard import Finding
from twyman.wording import counted, listed

MOST_FINDINGS = 5

_Item = TypeVar("_Item")


def folded(findings: Sequence[Finding], decisive: Collection[str]) -> list[Finding]:
    """Those on decision metrics, and the first few, stay whole. The rest become one for each treatment."""
    ordered = sorted(findings, key=lambda each: each.metric not in decisive)
    kept = max(MOST_FINDINGS, sum(each.metric in decisive for each in ordered))
    rest: dict[str | None, list[Finding]] = {}
    for each in ordered[kept:]:
        rest.setdefault(each.variant, []).append(each)
    return [*ordered[:kept], *map(_merged, rest.values())]


def _merged(findings: Sequence[Finding]) -> Finding:
    first, *others = findings
    if not others:
        return first
    names = _once([each.metric] if each.metric else each.withholds for each in others)
    more = f"The same was found in {counted(len(others), 'more case')}" + (f": {listed(names)}." if names else ".")
    return replace(
        first,
        message=f"{first.message} {more}",
        spoils=_once(each.spoils for each in findings),
        withholds=_once(each.withholds for each in findings),
        harmed=_once(each.harmed for each in findings),
    )


def _once(groups: Iterable[Iterable[_Item]]) -> tuple[_Item, ...]:
    return tuple(dict.fromkeys(item for group in groups for item in group))
