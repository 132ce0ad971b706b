"""A local metric that improves while the wider one that it is part of does not: the activity only shifted."""

from dataclasses import dataclass, replace

from twyman.checks.effects import UnitMoments
from twyman.checks.evidence import Evidence, Request
from twyman.checks.moves import CLEAR_Z, Move, levels, lift_chart, moves, needs_results, strongest_first
from twyman.scorecard import Finding
from twyman.wording import listed, p_clause

NAME = "cannibalisation"
MATCHING_SHARE = 0.5  # a parent that gains this much of the local gain has matched it


@dataclass(frozen=True)
class Rest(Request[UnitMoments]):
    """The parent less the local metric. There is no answer where one cannot be taken from the other."""

    parent: str
    local: str


def check(evidence: Evidence) -> Finding | list[Finding]:
    if (effects := evidence.effects) is None:
        return needs_results(NAME)
    parents = {name: each.parent for name, each in evidence.declared.items() if each.parent in effects.places}
    metrics = [each for each in effects.metrics if each.name in parents]
    if not metrics:
        return Finding(NAME, "skipped", "No metric is declared part of a wider one. It needs a metric with a `parent`.")
    own = moves(evidence, metrics)
    wider = moves(evidence, [effects.metric(str(parents[each.name])) for each in metrics])
    level, raised, unclear = levels(NAME, own), [], []
    for local, parent in zip(own, wider, strict=True):
        if local.gain < CLEAR_Z or not parent.is_tested:
            continue
        is_part = 0 <= local.control <= parent.control
        if parent.difference / local.difference >= MATCHING_SHARE if is_part else parent.gain > 0:
            continue
        rest = _rest(evidence, local, parent) if is_part else None
        loser = rest or parent
        if loser.gain < 0 and loser.p_value <= 2 * level[local.is_decisive]:
            raised.append(_finding(local, parent, rest))
        else:
            unclear.append(local.metric.name)
    if raised:
        return strongest_first(raised)
    pairs = listed(f"{each.name} within {parents[each.name]}" for each in metrics)
    doubt = f" For {listed(dict.fromkeys(unclear))}, the parent is too noisy to confirm the gain." if unclear else ""
    return Finding(NAME, "pass", f"No gain clearly came at the cost of the rest, for {pairs}.{doubt}")


def _rest(evidence: Evidence, local: Move, parent: Move) -> Move | None:
    if (found := evidence.ask(Rest(parent.metric.name, local.metric.name))) is None:
        return None
    metric = replace(local.metric, name=f"the rest of {parent.metric.name}")
    return next(each for each in moves(evidence, [metric], found.compared()) if each.variant == local.variant)


def _finding(local: Move, parent: Move, rest: Move | None) -> Finding:
    loser, name = rest or parent, local.metric.name
    if rest:
        share = rest.difference / -local.difference
        seen = f"{parent.story()}, and {rest.change()}"
        meaning = f"{'All' if share >= 1 else f'About {share:.0%}'} of the gain was moved from elsewhere."
    else:
        seen, meaning = parent.change(), "The local gain came at the cost of the whole."
    return Finding(
        NAME,
        "warn",
        f"In {local.variant}, {local.change()}. But its parent {seen}, with {p_clause(loser.p_value)}. {meaning}",
        f"Judge the treatment by {parent.metric.name}. Count the gain in {name} only if it is worth more than what it "
        "replaced.",
        name,
        loser.p_value,
        variant=local.variant,
        chart=lift_chart(f"{name} within {parent.metric.name}", filter(None, [local, rest, parent]), loser.metric.name),
    )
