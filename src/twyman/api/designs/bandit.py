"""The plan of a bandit, with what it would gain and cost against an even split."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass
from typing import Any

import numpy as np
from pydantic import TypeAdapter
from scipy.special import ndtri

from twyman.analysis.planning.options import Figure, parsed, whole
from twyman.api.designs.proposal import Proposal
from twyman.designs import rehearsal
from twyman.errors import InputError
from twyman.render.exhibit import Exhibit, Grid
from twyman.spec.designs.bandit import Bandit
from twyman.spec.experiment import Experiment
from twyman.spec.load import from_mapping
from twyman.spec.values import Names, parse_lift, parse_share
from twyman.stats.inference import Obstacle
from twyman.wording import duration as length
from twyman.wording import percent, setting

_MOST_RUNS, _MOST_WORK = 1000, 4_000_000  # the work of a run is its arms times the square of its batches
_NAMES: TypeAdapter[tuple[str, ...]] = TypeAdapter(Names)


@dataclass(frozen=True)
class Forecast:
    """When one treatment has the lift, and the others do nothing."""

    best_share: float  # of all units
    lost: float  # conversions, against giving everyone the best
    power: float


def bandit(
    variants: str | Sequence[str],
    oec: str,
    *,
    key: str | None = None,
    guardrails: str | Sequence[str] = (),
    duration: str = "14d",
    batch: str = "1d",
    floor: Figure | None = None,
    baseline: Figure | None = None,
    lift: Figure | None = None,
    daily_units: Figure | None = None,
) -> Proposal:
    """The first variant is the control. `baseline`, `lift` and `daily_units` together ask for a forecast."""
    key, arms = key or "bandit", parsed("--variants", _NAMES.validate_python, variants)
    guarded = parsed("--guardrails", _NAMES.validate_python, guardrails)
    if len(set(arms)) < max(len(arms), 2):
        raise InputError("--variants: give two or more different names, the control first, as in control,red,blue.")
    keys: dict[str, Any] = {
        "template": "bandit",
        "variants": dict.fromkeys(arms, 1),
        "control": arms[0],
        "oec": oec,
        **({"guardrails": list(guarded)} if guarded else {}),
        "duration": duration,
        "design": {"kind": "bandit", "batch": batch} | ({} if floor is None else {"floor": floor}),
    }
    metrics = {name: {"kind": "conversion"} for name in (oec, *guarded)}  # the spec that takes it defines them
    _, plan = from_mapping({"sources": {"events": {}}, "metrics": metrics, "experiments": {key: keys}}).experiment(key)
    design = plan.design
    assert isinstance(design, Bandit) and plan.duration
    count, least = design.batches_in(plan.duration), design.least_share(len(arms))
    most = 1 - least * (len(arms) - 1)
    sentences = [
        f"It runs {count} batches of {length(design.batch)}. Each variant keeps at least {percent(least)} of new "
        f"units, and the leader on {oec} can get {percent(most)}.",
        "Only an SDK with a sticky store enrols units.",
    ]
    forecasts = _forecasts(plan, design, count, baseline, lift, daily_units)
    if not forecasts:
        sentences.append("--baseline, --lift and --daily-units forecast its gain and its power.")
    exhibit = Exhibit("Bandit", "Each batch favours the variants that lead.", sentences, _grids(plan, forecasts))
    figures = {"batches": count, "floor": least, "forecast": {name: asdict(each) for name, each in forecasts.items()}}
    return Proposal(key, keys, [exhibit], figures)


def _forecasts(
    plan: Experiment, design: Bandit, count: int, baseline: Figure | None, lift: Figure | None, daily: Figure | None
) -> dict[str, Forecast]:
    if baseline is None and lift is None and daily is None:
        return {}
    if baseline is None or lift is None or daily is None:
        raise InputError("A forecast needs --baseline, --lift and --daily-units together. Give all three.")
    base, rise = parsed("--baseline", parse_share, baseline), parsed("--lift", parse_lift, lift)
    if not 0 < base < base * (1 + rise) < 1:
        raise InputError("--baseline and --lift: give a conversion rate and a lift above 0 that keeps it under 100%.")
    arms, rng = len(plan.variants), np.random.default_rng(0)
    total = whole("--daily-units", daily, most=10**10) * (plan.planned_days or 0)
    sizes, rates = np.full(count, max(round(total / count), 1)), np.full((count, arms), base)
    rates[:, -1] *= 1 + rise
    runs = int(np.clip(_MOST_WORK / (arms * count**2), 50, _MOST_RUNS))

    def forecast(floor: float | None) -> Forecast:
        played = rehearsal.play(rng, rehearsal.conversions(rng, rates), sizes, arms, runs, floor)
        comparison = played.compared()
        wins = (comparison.z > -ndtri(plan.alpha / plan.sides / (arms - 1))) & (comparison.obstacle() == Obstacle.NONE)
        share = played.rewards.count[:, :, -1].sum() / played.rewards.count.sum()
        return Forecast(float(share), float(played.regret(rates).mean() * sizes.sum()), float(wins[:, -1].mean()))

    return {"bandit": forecast(design.least_share(arms)), "even": forecast(None)}


def _grids(plan: Experiment, forecasts: dict[str, Forecast]) -> list[Grid]:
    rows = [
        [name, percent(each.best_share), f"{each.lost:,.0f}", f"{each.power:.0%}"] for name, each in forecasts.items()
    ]
    header = ["Split", "Units on the best", "Conversions lost", f"Power at {setting(plan.alpha)}"]
    return [Grid("If one treatment has the lift, and its reward comes at once", header, rows)] if rows else []
