"""The differences within matched pairs, and a switchback's blocks over time."""

from collections.abc import Iterator
from datetime import timedelta

from twyman.render import figures
from twyman.render.exhibit import Exhibit, Grid
from twyman.render.path_chart import MOST_LINES
from twyman.scorecard import Chart, Line, MetricInfo, Scorecard
from twyman.sections.replay import Pair, Pairing, Switching
from twyman.wording import counted, duration, listed

_MOST_PAIRS = 30  # the JSON report has them all


def exhibits(card: Scorecard) -> Iterator[Exhibit]:
    metrics = {each.name: each for each in card.metrics}
    if card.pairs:
        yield _pairs(card.pairs, metrics.get(card.pairs.metric or ""))
    if card.switchback:
        yield _blocks(card, card.switchback, metrics.get(card.switchback.metric or ""))


def _pairs(found: Pairing, metric: MetricInfo | None) -> Exhibit:
    meaning = "A coin split each pair, so the evidence is how consistently the treated region differs from its twin."
    sentences = [f"There are {counted(len(found.pairs), 'pair')}, by {found.by}."]
    gaps = {each: gap for each in found.pairs if (gap := _gap(each)) is not None}
    if metric is None or not gaps:
        return Exhibit("Matched pairs", meaning, sentences)
    higher = sum(each > 0 for each in gaps.values())
    sentences.append(f"In {higher:,} of them, {metric.name} was higher in the treated region, before any adjustment.")
    if lacking := [_name(each) for each in found.pairs if each not in gaps]:
        sentences.append(f"Left out, since a region has no value: {listed(lacking, most=5)}.")
    shown = list(gaps)[:_MOST_PAIRS]
    rows = [
        (
            each.control.name,
            each.treatment.name,
            *(figures.level(side.value, metric) for side in (each.control, each.treatment)),
            figures.difference(gaps[each], metric),
        )
        for each in shown
    ]
    note = f"These are the first {_MOST_PAIRS}. The JSON report has them all." * (len(gaps) > _MOST_PAIRS)
    header = ("control", "treated", "in control", "in treated", "difference")
    lines = [
        Line("before", tuple(_lift(each.control.before, each.treatment.before) for each in shown)),
        Line("during", tuple(_lift(each.control.value, each.treatment.value) for each in shown)),
    ]
    drawn = tuple(line for line in lines if any(each is not None for each in line.values))
    title = f"{metric.name} in the treated region, against its twin"
    charts = [Chart(title, "intervals", "lift", tuple(map(_name, shown)), drawn, reference=0)] if drawn else []
    return Exhibit("Matched pairs", meaning, sentences, [Grid(f"{metric.name} by pair", header, rows, 2, note)], charts)


def _name(pair: Pair) -> str:
    return f"{pair.treatment.name} / {pair.control.name}"


def _gap(pair: Pair) -> float | None:
    control, treatment = pair.control.value, pair.treatment.value
    return None if control is None or treatment is None else treatment - control


def _lift(control: float | None, treatment: float | None) -> float | None:
    return treatment / control - 1 if control and control > 0 and treatment is not None else None


def _blocks(card: Scorecard, found: Switching, metric: MetricInfo | None) -> Exhibit:
    block, washout = (duration(timedelta(seconds=each)) for each in (found.block_seconds, found.washout_seconds))
    sentences = [
        f"Each block of {block} had its own draw{f', for each {found.by}' if found.by else ''}.",
        f"The first {washout} of each is left out. An effect that lingers for longer is understated."
        if found.washout_seconds
        else "There is no washout, so an effect that lingers into the next block is understated.",
    ]
    charts = []
    if metric and any(each.values for each in found.stretches):
        seconds = ":%S" * (found.block_seconds % 60 > 0)
        labels = tuple(each.start.strftime(f"%b %d %H:%M{seconds}") for each in found.stretches)
        lines = [Line(arm, tuple(each.values.get(arm) for each in found.stretches)) for arm in card.units]
        step = "block" if found.blocks_a_stretch == 1 else counted(found.blocks_a_stretch, "block")
        charts = [
            Chart(
                f"{metric.name} in each {step}, in UTC" + ", continued" * bool(first),
                "path",
                "share" if metric.is_rate else "number",
                labels,
                tuple(lines[first : first + MOST_LINES]),
            )
            for first in range(0, len(lines), MOST_LINES)
        ]
    meaning = "Blocks of time were randomised, so the evidence is in the number of blocks, and not of people."
    return Exhibit("Switchback", meaning, sentences, charts=charts)
