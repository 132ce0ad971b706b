"""The census of an experiment that randomised clusters, and the checks of the split that differ for one."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from twyman.checks import multiple_variants, srm
from twyman.checks.census import Census
from twyman.checks.evidence import BLOCKING_SHARE, Evidence
from twyman.scorecard import Finding
from twyman.stats.moments import Array
from twyman.wording import counted, listed, percent

_SEVERITY = ("pass", "warn", "block")


@dataclass(frozen=True)
class Roster:
    """The exposures beside the clusters that the design lists."""

    listed: int
    misplaced: Mapping[str, tuple[str, str]]  # each with its listed variant and the one that it saw
    unlisted: Sequence[str]
    absent: Sequence[str]


@dataclass(frozen=True)
class ClusterCensus(Census):
    """Its counts are of clusters, but for those below and the removals, which are of units."""

    members: Array = field(default_factory=lambda: np.zeros(0))  # by [phase, arm]
    exposed: int = 0  # in the clusters that have a variant
    movers: int = 0  # seen in several clusters
    crossers: int = 0  # saw another variant than their cluster's, there or in another
    roster: Roster | None = None
    mixed: Census | None = None  # of the clusters whose units were randomised one by one

    @property
    def before_removals(self) -> list[Array]:
        return [self.counts] * len(self.removals)

    @property
    def seen(self) -> int:
        return int(self.entrants.sum()) + self.several + self.unknown


def members(census: Census) -> Array:
    """The units by [phase, arm], whatever was randomised."""
    return census.members if isinstance(census, ClusterCensus) else census.counts


def split(evidence: Evidence) -> Finding:
    """The check `srm`."""
    census = evidence.census
    if not isinstance(census, ClusterCensus):
        return srm.check(evidence)
    roster = census.roster
    if roster and (roster.misplaced or roster.unlisted):
        return _off_the_list(roster)
    if census.mixed:
        by_unit = srm.check(replace(evidence, census=census.mixed, triggering=None))
        if by_unit.status == "block":
            return replace(by_unit, message=f"Among the mixed clusters: {by_unit.message}")
    found = srm.check(replace(evidence, census=replace(census, removals=()), triggering=None))
    if roster is None or found.status != "pass":
        return found
    message = f"Each cluster saw the variant that the design lists for it ({roster.listed:,} are listed)."
    if roster.absent:
        message += f" No exposure came from {listed(roster.absent, most=5)}."
    return replace(found, message=message, count=len(roster.absent))


def _off_the_list(roster: Roster) -> Finding:
    wrong = [f"{name} is listed for {plan} and saw {seen}" for name, (plan, seen) in roster.misplaced.items()]
    wrong += [f"{name} is not listed" for name in roster.unlisted]
    return Finding(
        "srm",
        "block",
        f"The exposures do not follow the design's list of clusters: {listed(wrong, most=5)}. What ran is not what "
        "was drawn at random, so any difference may come from which clusters are in each arm.",
        "Check that the design's lists are those that really ran, that `by` names the right column, and that the "
        "clusters are spelt alike in both.",
        count=len(wrong),
    )


def overlap(evidence: Evidence) -> Finding:
    """The check `multiple_variants`. Only a cluster's variant is random, so a unit that strays or moves keeps it."""
    census, found = evidence.census, multiple_variants.check(evidence)
    if not (isinstance(census, ClusterCensus) and (census.movers or census.crossers)):
        return found
    share, said = census.crossers / census.exposed, [found.message] * bool(census.several)
    if census.movers:
        said.append(f"Kept with their first cluster: {counted(census.movers, 'unit')} seen in several.")
    if census.crossers:
        strays = f"{counted(census.crossers, 'unit')} ({percent(share)})"
        said.append(f"Counted in their cluster's variant: {strays} that saw another.")
    message, level = " ".join(said), (share > multiple_variants.WARNING_SHARE) + (share > BLOCKING_SHARE)
    if level <= _SEVERITY.index(found.status):
        return replace(found, message=message, count=census.several or census.crossers)
    return Finding(
        "multiple_variants",
        "block" if share > BLOCKING_SHARE else "warn",
        f"{message} That hides part of any effect.",
        "Check that every server assigns by the cluster, and that its assignment did not change. If units move, make "
        "clusters of something that stays with a unit, such as its home city, or make them larger.",
        count=census.crossers,
    )
