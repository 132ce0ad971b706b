"""`twyman design pairs`: regions' past values in, matched pairs and their coins out."""

from collections.abc import Iterator, Sequence
from contextlib import closing
from datetime import datetime, time, timedelta
from typing import Any

import numpy as np
import pyarrow as pa

from twyman.analysis import regions
from twyman.analysis.planning.options import parsed
from twyman.analysis.regions import History
from twyman.api.designs.groups import HALVES, checked, require_plain_text, tomorrow
from twyman.api.designs.proposal import Proposal
from twyman.api.inputs import locate
from twyman.designs import pairs as matching
from twyman.engines import engine_for, open_engine
from twyman.errors import InputError
from twyman.render.exhibit import Exhibit, Grid
from twyman.spec.experiment import Experiment
from twyman.spec.table import spelling_of
from twyman.spec.values import parse_duration, parse_moment
from twyman.wording import counted, number, p_value, percent, setting
from twyman.wording import duration as in_words

POWER = 0.8


def pairs(
    data: object,
    *,
    region: str | None = None,
    date: str | None = None,
    value: str | None = None,
    duration: str = "4w",
    start: str | None = None,
    seed: int | None = None,
    key: str | None = None,
    engine: object = "duckdb",
    **spelling: Any,
) -> Proposal:
    """`data` is a path or a frame, and each argument is the option of the same name."""
    key, length = key or "pairs", parsed("--duration", parse_duration, duration)
    location = locate(data, "table", **spelling_of(spelling))
    with closing(open_engine(engine_for(engine, [data]))) as opened:
        history = regions.read(opened, location, region, date, value)
    names, by = history.regions, history.columns[0]
    _require_matchable(history, location.label)
    after = datetime.combine(history.dates[-1].item() + timedelta(days=1), time())
    begins = parsed("--start", parse_moment, start) if start else max(after, tomorrow())
    if begins.replace(tzinfo=None) < after:
        raise InputError(
            f"--start: {location.label} goes on to {history.dates[-1]}, and regions are matched on the time before the "
            "test. Start later, or cut the table short."
        )

    tossed = matching.toss(matching.match(history.series), np.random.default_rng(seed))
    design = {"kind": "pairs", "by": by, "pairs": [[names[first], names[second]] for first, second in tossed]}
    experiment = {**HALVES, "design": design, "start": begins.isoformat(), "duration": duration, "pre_period": duration}
    plan = checked(key, experiment, {"pairs": location.label, "by": "--region", "duration": "--duration"})
    fits = list(_fits(history, tossed))
    odd = next((name for place, name in enumerate(names) if place not in tossed), None)
    lift = _detectable(history, length, plan.alpha)
    least_p = plan.sides / 2 ** len(fits)
    file = f"{key}-exposures.csv"
    sentences = [
        f"{counted(len(names), 'region')} in `{by}`, matched on `{history.columns[2]}` from {history.dates[0]} to "
        f"{history.dates[-1]}, make {counted(len(fits), 'pair')}.",
        *[f"{odd} is the odd one out. It gets the control, and is not analysed."] * (odd is not None),
        *history.notes,
        _reach(lift, length),
        *_borderline(least_p, plan),
        f"With only regional totals, analyse with `exposures: {{path: {file}, unit: {by}}}`, and give the source "
        f"`unit: {by}`.",
        "Toss once: choosing among tosses spoils the p-values.",
    ]
    meaning = "Regions that are alike in level and move together are paired, and a coin splits each pair."
    exhibit = Exhibit("Matched pairs", meaning, sentences, [_grid(fits)])
    figures = {"pairs": fits, "odd_one_out": odd, "detectable_lift": lift, "least_p_value": least_p}
    return Proposal(key, experiment, [exhibit], figures, {file: _exposures(key, by, fits, begins)})


def _require_matchable(history: History, label: str) -> None:
    if len(history.regions) < 2 or len(history.dates) < 3:
        raise InputError(
            f"{label} has {counted(len(history.regions), 'region')} with a total above zero, and "
            f"{counted(len(history.dates), 'date')}. Give at least 12 regions, with values on at least 3 dates."
        )
    require_plain_text(label, [history.columns[0], *history.regions])


def _fits(history: History, tossed: matching.Pairs) -> Iterator[dict[str, Any]]:
    levels = history.series.mean(1)
    for (control, treatment), r in zip(tossed, matching.correlations(history.series, tossed), strict=True):
        yield {
            "control": history.regions[control],
            "treatment": history.regions[treatment],
            "means": [float(levels[control]), float(levels[treatment])],
            "correlation": float(r) if np.isfinite(r) else None,
        }


def _detectable(history: History, length: timedelta, alpha: float) -> float | None:
    """From a pretend test on the latest dates. Pairs look closer on the dates that matched them, so it has its own."""
    age = (history.dates[-1] - history.dates) / np.timedelta64(length)
    step = np.median(-np.diff(age))
    if step > 1 or age[0] + step < 2 - 1e-9:
        return None
    during, before = history.series[:, age < 1].sum(1), history.series[:, (age >= 1) & (age < 2)].sum(1)
    past = history.series[:, age >= 1]
    known = past.sum(1) > 0
    if known.sum() < 4 or min(during[known].sum(), before[known].sum()) <= 0:
        return None
    trial = matching.match(past[known])
    return matching.detectable_lift(before[known], during[known], trial, alpha, POWER)


def _reach(lift: float | None, length: timedelta) -> str:
    if lift is None:
        return f"The detectable lift is unknown: it needs {in_words(2 * length)} of history, with a date in each half."
    return (
        f"In {in_words(length)} it can find a lift of about {percent(lift)} with {setting(POWER)} power, going by a "
        "pretend test on the latest dates."
    )


def _borderline(least_p: float, plan: Experiment) -> list[str]:
    said = (
        f"The least possible p-value is {p_value(least_p)}, so any win will be borderline. More pairs would cure that."
    )
    return [said] * (least_p > plan.ship_p)


def _grid(fits: Sequence[dict[str, Any]]) -> Grid:
    rows = [
        (
            each["control"],
            each["treatment"],
            *map(number, each["means"]),
            percent(each["means"][1] / each["means"][0] - 1, signed=True),
            "" if each["correlation"] is None else f"{each['correlation']:.2f}",
        )
        for each in fits
    ]
    header = ("Control", "Treatment", "Control's mean", "Treatment's mean", "Gap", "Correlation")
    return Grid("The closest first", header, rows, text_columns=2)


def _exposures(key: str, by: str, fits: Sequence[dict[str, Any]], start: datetime) -> pa.Table:
    rows = [
        {by: each[arm], "timestamp": start.isoformat(), "experiment": key, "variant": arm, "pair": place}
        for place, each in enumerate(fits, 1)
        for arm in ("control", "treatment")
    ]
    return pa.Table.from_pylist(rows)
