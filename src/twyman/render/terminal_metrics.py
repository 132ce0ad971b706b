"""Which results the terminal has room for, as rows."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import replace

from rich.text import Text

from twyman import wording
from twyman.render import display, figures, funnels, labels, outlook, terminal_funnels
from twyman.render.axis import Axis
from twyman.render.display import MetricView, Section
from twyman.render.figures import Line
from twyman.render.screen import Screen
from twyman.render.terminal_grid import Block, Grid, Row
from twyman.scorecard import Basis, Result, Scorecard

_ALL_METRICS_UP_TO = 20
_TOP_MOVERS = 10
_SEGMENT_ROWS = 20


def results(card: Scorecard, screen: Screen) -> Iterator[Text]:
    every = display.metric_views(card)
    steps = funnels.step_metrics(every)
    metrics = [metric for metric in every if metric.info.name not in steps]
    shown = _worth_showing(metrics)
    segments = _top_segments(metrics)
    blocks = [_block(section, card) for section in display.sections(shown)]
    if segments:
        axis, name = (
            Axis.around(line.span for line in segments),
            labels.interval_name(card.method, display.bases(segments)),
        )
        blocks.append(Block("Segments", axis, list(_segment_rows(segments, metrics, card)), name))
    grid = Grid(screen, blocks)
    for block in blocks:
        yield from grid.draw(block)
        yield Text()
    names = {view.info.name for view in display.with_parts(shown)}
    for funnel in (each for each in funnels.funnels(every, card) if each.name in names):
        yield from terminal_funnels.funnel(funnel, screen)
        yield Text()
    legend = labels.REVEALED if card.blocked else _legend(blocks, grid)
    for sentence in (labels.withheld_sentence(card), _left_out(metrics, names, len(segments)), legend):
        if sentence:
            yield from screen.paragraph(screen.text(sentence, "dim"))


def _worth_showing(metrics: list[MetricView]) -> list[MetricView]:
    """Every decision metric, and the others that moved most. A diagnostic shown under its ratio is not repeated."""
    others = [metric for metric in metrics if not metric.decides]
    if len(others) > _ALL_METRICS_UP_TO:
        others = sorted(others, key=_movement, reverse=True)[:_TOP_MOVERS]
    chosen = [metric for metric in metrics if metric.decides] + others
    parts = {part.info.name for metric in chosen for part in metric.parts if not part.parts}
    return [metric for metric in chosen if metric.info.role != "diagnostic" or metric.info.name not in parts]


def _movement(metric: MetricView) -> tuple[bool, float]:
    """In standard errors: the largest lifts belong to the noisiest metrics."""
    estimates = [line.result.estimate for line in metric.totals]
    return metric.moved, max((abs(each.difference) / each.se for each in estimates if each and each.se), default=0)


def _top_segments(metrics: list[MetricView]) -> list[Line]:
    """Those of decision metrics: the significant first, then the OEC's, then the largest."""
    lines = [metric.line(result) for metric in metrics if metric.decides for result in metric.segments]

    def rank(index: int) -> tuple[bool, bool, int]:
        result = lines[index].result
        return not lines[index].stands_out, result.role != "oec", -result.units.control

    return [lines[index] for index in sorted(sorted(range(len(lines)), key=rank)[:_SEGMENT_ROWS])]


def _block(section: Section, card: Scorecard) -> Block:
    bases = section.bases
    rows = [row for metric in section.metrics for row in _rows(metric, card, bases)]
    return Block(section.heading.name, section.axis(), rows, labels.interval_name(card.method, bases))


def _rows(metric: MetricView, card: Scorecard, bases: list[Basis]) -> Iterator[Row]:
    yield from _own_rows(metric, card, bases, "  ", with_outlook=metric.decides and metric.trusted)
    for part in metric.parts:
        yield from _own_rows(part, card, bases, "  └ " if part is metric.parts[-1] else "  ├ ")


def _own_rows(
    metric: MetricView, card: Scorecard, bases: list[Basis], indent: str, *, with_outlook: bool = False
) -> Iterator[Row]:
    name, traits, several = metric.info.name, metric.traits, len(card.verdicts) > 1
    if several:
        yield Row(f"{name} ({', '.join(traits)})" if traits else name, indent=indent)
        indent, traits = " " * (len(indent) + 2), []
    for line in metric.totals:
        result = line.result
        row = Row(result.variant if several else name, line, indent, harm_limit=metric.harm_limit)
        if figures.is_altered(result):
            yield row
            row = Row("raw", figures.raw_line(result, metric.info), " " * (len(indent) + 2), "dim")
        notes = [figures.spoiled_clause(result), display.basis_clause(result, card, bases)]
        notes += [metric.earlier_look(result), *traits]
        notes += [figures.cap_clause(result), figures.variance_clause(result, card.noun)]
        notes += [figures.pending_clause(result)]
        expectation = outlook.sentence(result.estimate) if with_outlook and not result.spoiled_by else ""
        yield replace(row, note=_joined(*notes, _caveat(line)), note_indent=len(indent) + 2, outlook=expectation)


def _joined(*notes: str) -> str:
    return "; ".join(filter(None, notes))


def _segment_rows(lines: list[Line], metrics: list[MetricView], card: Scorecard) -> Iterator[Row]:
    several, bases = len(card.verdicts) > 1, display.bases(lines)
    sizes = Counter(_group(result, several) for metric in metrics if metric.decides for result in metric.segments)
    groups: dict[str, list[Row]] = {}
    for line in lines:
        if segment := line.result.segment:
            note = _joined(display.basis_clause(line.result, card, bases), _caveat(line))
            row = Row(segment.value, line, "    ", note=note, note_indent=6)
            groups.setdefault(_group(line.result, several), []).append(row)
    for title, rows in groups.items():
        yield Row(title if len(rows) == sizes[title] else f"{title} ({len(rows)} of {sizes[title]:,})")
        yield from rows


def _group(result: Result, several: bool) -> str:
    dimension = f" by {result.segment.name}" if result.segment else ""
    return result.metric + dimension + (f", {result.variant}" if several else "")


def _caveat(line: Line) -> str:
    if line.result.estimate is None:
        return f"no estimate, raw means only: {line.result.unavailable}"
    return "" if figures.has_lift(line.result) else "a difference, not a lift: the control is not clearly above zero"


def _left_out(metrics: list[MetricView], shown: set[str], segments_shown: int) -> str:
    hidden = [metric for metric in metrics if metric.info.name not in shown]
    segments = sum(len(metric.segments) for metric in metrics) - segments_shown
    rest = [wording.counted(segments, "more segment result")] if segments else []
    if not hidden:
        return f"--html has {rest[0]}." if rest else ""
    moved = sum(metric.moved for metric in hidden)
    more = wording.counted(len(hidden), "more metric") + (f" ({moved:,} significant)" if moved else "")
    return f"These are the decision metrics and those that moved most. --html has {wording.listed([more, *rest])}."


def _legend(blocks: list[Block], grid: Grid) -> str:
    rows = [row for block in blocks for row in block.rows if row.line]
    lines = [row.line for row in rows if row.line]
    marks = {line.mark for line in lines}
    sentences = {
        "Better and worse mean significant, allowing for the number of tests.": bool(marks - {"", "spoiled"}),
        labels.SPOILED.meaning: "spoiled" in marks,
        "An unmarked result may still be a real change within its interval.": True,
        "Expected is the lift to plan on after launch, with the luck taken out.": grid.shows_expected,
        **dict.fromkeys(labels.basis_sentences(display.bases(lines)), True),
        "Raw is before any cap or adjustment.": any(figures.is_altered(line.result) for line in lines),
        "The dotted line is a guardrail's tolerance.": any(row.harm_limit for row in rows),
    }
    return " ".join(sentence for sentence, applies in sentences.items() if applies)
