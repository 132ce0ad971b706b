"""A split that is right in total, and wrong within a segment or a day."""

from twyman.checks import mixes, splits
from twyman.checks.evidence import Evidence
from twyman.checks.splits import Split
from twyman.scorecard import Finding
from twyman.wording import counted, listed, p_clause

NAME = "srm_segment"


def check(evidence: Evidence) -> Finding:
    groups, lopsided = splits.splits(evidence), splits.lopsided(evidence)
    if not groups:
        message = "There is no part of the split to test. It needs `segments`, or units that enter on several days."
        return Finding(NAME, "skipped", message)
    if lopsided and mixes.is_mismatched(evidence):
        return Finding(NAME, "skipped", "The split is wrong in total: see srm. This needs a total that is as planned.")

    shifts = {each.dimension: each.seen_at for each in mixes.shifts(evidence)} if lopsided else {}
    moved = [name for name, seen_at in shifts.items() if seen_at == "last"]
    if not (lopsided := [each for each in lopsided if each.dimension not in moved]):
        tested = [each for each in groups if each.dimension not in moved]
        message = f"The split is consistent with the plan within {_tested(tested)}." if tested else ""
        message += f" Left to segment_shift: {listed(moved)}." if moved else ""
        return Finding(NAME, "pass", message.strip(), p_value=min((each.p_value for each in tested), default=None))

    census, worst = evidence.census, lopsided[0]
    where = f"among those that entered on {worst.label}" if worst.dimension is None else f"where {worst.label}"
    also = f" It is also off for {listed((each.label for each in lopsided[1:]), most=5)}." if lopsided[1:] else ""
    doubted = [name for name in shifts if any(each.dimension == name for each in lopsided)]
    doubt = f" The data cannot tell this from a treatment that changes {listed(doubted)}." if doubted else ""
    return Finding(
        NAME,
        "warn",
        f"The split is right in total, but not {where} ({p_clause(worst.p_value)}): "
        f"{census.described(worst.counts, worst.expected)}."
        f"{also} The arms hold different kinds of {census.noun}, and any difference may come from that.{doubt}",
        "Look for what treats the arms differently there: a variant that fails or redirects on one platform, a cache, "
        "or a split that changed without being declared in `phases`. Fix it and run the experiment again, or leave "
        "that part out." + (" If a segment is recorded after exposure, use its value from before." if doubted else ""),
        p_value=worst.p_value,
        count=len(lopsided),
        chart=splits.chart(evidence, worst),
    )


def _tested(groups: list[Split]) -> str:
    names = dict.fromkeys(each.dimension for each in groups if each.dimension)
    days = sum(each.dimension is None for each in groups)
    parts = [f"each value of {listed(names)}"] * bool(names) + [f"each of {counted(days, 'day')} of entry"] * bool(days)
    return ", and ".join(parts)
