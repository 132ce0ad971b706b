"""The census of a switchback, and the checks of the split that differ for one."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np

from twyman.checks import multiple_variants, roster
from twyman.checks.evidence import BLOCKING_SHARE, Evidence
from twyman.checks.roster import ClusterCensus
from twyman.query.fates import Fate
from twyman.scorecard import Finding
from twyman.wording import counted, listed, p_clause, percent

BLOCKS_AT, WARNS_AT = 1e-4, 0.01  # the chance that independent draws would make such a pattern


@dataclass(frozen=True, kw_only=True)
class BlockCensus(ClusterCensus):
    served: Mapping[tuple[int, str], str]  # the variant of each block, for each value of `by`
    misplaced: Sequence[str]  # in words, the blocks that did not get what the salt draws
    has_salt: bool  # the spec gives one. Otherwise the key was tried, and something else may have drawn


def split(evidence: Evidence) -> Finding:
    """The check `srm`."""
    census = evidence.census
    if not isinstance(census, BlockCensus):
        return roster.split(evidence)
    if census.misplaced and census.has_salt:
        return _unreplayed(census)
    found = roster.split(evidence)
    if census.misplaced and found.status != "block" and (pattern := _alternation(census) or _lockstep(census)):
        return pattern
    if found.status != "pass":
        return found
    held = "Each block got the variant that its salt draws."
    unheld = "The spec has no `salt` that replays the schedule, so its draws are taken on trust."
    return replace(found, message=f"{unheld if census.misplaced else held} {found.message}")


def _unreplayed(census: BlockCensus) -> Finding:
    pattern = _alternation(census)
    return Finding(
        "srm",
        "block",
        f"The exposures do not follow the schedule that the salt draws, in {len(census.misplaced):,} of "
        f"{counted(len(census.served), 'block')}: {listed(census.misplaced, most=3)}. "
        + (
            pattern.message
            if pattern
            else "What ran is not what was drawn, so any difference may come from when it ran."
        ),
        "Check that `salt`, `block`, `offset`, `by` and the order of `variants` are those that really ran, and the "
        "time zone of the exposures. If something else drew the schedule at random, remove `salt`.",
        count=len(census.misplaced),
    )


def _alternation(census: BlockCensus) -> Finding | None:
    served = census.served
    changes = [
        served[block + 1, group] != own for (block, group), own in served.items() if (block + 1, group) in served
    ]
    # Exact for equal weights, and near enough for others.
    shares = census.weights[0] / census.weights[0].sum()
    chance = float(np.sqrt(shares.prod()) if len(shares) == 2 else 1 - shares.min()) ** len(changes)
    return _unrandom(
        chance if all(changes) else 1,
        f"The variant changes after every one of {counted(len(changes), 'block')}",
        "Strict alternation is not randomisation: any rhythm in step with the blocks, such as the time of day, "
        "would pass for an effect.",
        "Draw each block independently, as `twyman design switchback` does, and run it again.",
    )


def _lockstep(census: BlockCensus) -> Finding | None:
    """Values of `by` that share their draws are fewer coins than the analysis counts."""
    by_block = {(block, variant) for (block, _), variant in census.served.items()}
    blocks = len({block for block, _ in by_block})
    chance = float(census.weights[0].max() / census.weights[0].sum()) ** (len(census.served) - blocks)
    return _unrandom(
        chance if len(by_block) == blocks else 1,
        "Every value of `by` has the same variant in every block",
        "They were not drawn independently, so the errors would be too small.",
        "Remove `by` from the design, so that each block counts once.",
    )


def _unrandom(chance: float, seen: str, meaning: str, remedy: str) -> Finding | None:
    if chance > WARNS_AT:
        return None
    message = f"{seen} ({p_clause(chance)}). {meaning}"
    return Finding("srm", "block" if chance <= BLOCKS_AT else "warn", message, remedy, p_value=chance)


def overlap(evidence: Evidence) -> Finding:
    """The check `multiple_variants`. A person meets every variant in turn, but a block has only one."""
    found = roster.overlap(evidence)
    if not isinstance(evidence.census, BlockCensus) or found.is_raised:
        return found
    strays = evidence.ledgers[0].count(Fate.OFF_BLOCK)
    share = strays / max(evidence.ledgers[0].count(Fate.USED, Fate.OFF_BLOCK), 1)
    if not strays:
        return replace(found, message="Each block had one variant. A person may meet several, in different blocks.")
    message = f"Left out: {counted(strays, 'exposure')} ({percent(share)}) with another variant than most of its block."
    if share <= multiple_variants.WARNING_SHARE:
        return replace(found, message=message, count=strays)
    return Finding(
        "multiple_variants",
        "block" if share > BLOCKING_SHARE else "warn",
        f"{message} Everyone in a block must get the same one.",
        "Check `block`, `offset` and `by`, and the time zone of the exposures. If clocks or caches switch late, "
        "lengthen the `washout`.",
        count=strays,
    )
