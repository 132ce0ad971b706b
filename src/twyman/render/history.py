"""A review of past experiments, for a terminal."""

from collections.abc import Iterator, Sequence
from statistics import fmean

from rich.cells import cell_len, set_cell_size

from twyman.analysis.history.agreement import FEWEST_PAIRS
from twyman.analysis.history.past import MOVED_P
from twyman.analysis.history.review import Entry, MetricRecord, Review
from twyman.render.figures import MISSING, lift, lifts
from twyman.render.screen import Screen
from twyman.render.terminal import WIDTH
from twyman.stats.shrinkage import FEWEST_EXPERIMENTS
from twyman.wording import counted, listed, percent, setting

_Table = Sequence[Sequence[str]]  # the first row is the header, and the first column holds names
_Part = Iterator[str | _Table]  # a title, then paragraphs and tables

_LISTED_RESULTS = 40
_INDENT = "  "


def to_text(review: Review, *, encoding: str = "utf-8") -> str:
    screen = Screen.plain(WIDTH, encoding)
    sections = []
    for part in (_counted, _outcomes, _impact, _results, _follow_ups, _metrics, _agreement, _notes):
        if items := list(part(review)):
            lines = [line for item in items[1:] for line in _draw(item, screen)]
            sections.append("\n".join([*screen.wrapped(str(items[0])), *lines]))
    return "\n\n".join(sections) + "\n"


def _counted(review: Review) -> _Part:
    yield f"History of {counted(review.experiments, 'experiment')}"
    if review.follow_ups:
        yield f"Replications and holdouts ({review.follow_ups:,}) stand beside their originals and do not count again."
    left_out = review.left_out
    for reason, names in [
        ("A/A tests", left_out.aa_tests),
        ("invalid, since a trust check failed", left_out.invalid),
        ("still running", left_out.running),
        ("duplicates, of which the latest is kept", left_out.duplicates),
    ]:
        if names:
            yield f"Left out as {reason} ({len(names):,}): {listed(dict.fromkeys(names), most=5)}."


def _outcomes(review: Review) -> _Part:
    if not review.results:
        return
    found = review.outcomes
    yield "Outcomes"
    if found.win_share is not None:
        total = found.wins + found.flat + found.losses
        words = {"won": found.wins, "showed no clear change": found.flat, "did harm": found.losses}
        shares = listed(f"{count:,} ({count / total:.0%}) {word}" for word, count in words.items())
        yield f"Of {counted(total, 'treatment')}, {shares}."
    if found.unjudged:
        yield f"Not judged: {counted(found.unjudged, 'treatment')} with no result on an OEC. For summaries, use --oec."


def _impact(review: Review) -> _Part:
    if not review.impact:
        return
    yield "Total impact of what shipped"
    rows = [
        [each.metric, f"{each.launches:,}", lift(each.observed), lift(each.expected), lifts(each.interval)]
        for each in review.impact
    ]
    yield [["metric", "launches", "observed", "expected", "95% interval"], *rows]
    yield (
        "Winners are partly lucky, so quote the expected total. Both compound the lifts, as if each launch reached "
        "everyone and lasted."
    )


def _results(review: Review) -> _Part:
    measured = [entry for entry in review.results if entry.lift]
    if not measured:
        return
    yield "Results and predictions, on each experiment's first OEC"
    # Where there are too many to list, those with a prediction come first.
    shown = sorted(measured, key=lambda entry: entry.prediction is None)[:_LISTED_RESULTS]
    header = ["experiment: treatment (metric)", "outcome", "predicted", "observed", "interval", "expected"]
    rows = [
        [
            _name(entry),
            entry.outcome,
            _lift(entry.prediction),
            lift(own.observed),
            lifts(own.interval),
            lift(own.expected),
        ]
        for entry in measured
        if entry in shown and (own := entry.lift)
    ]
    yield [header, *rows]
    if len(measured) > len(shown):
        yield f"--json has {len(measured) - len(shown):,} more."
    yield predictions_sentence(measured)


def predictions_sentence(entries: Sequence[Entry]) -> str:
    pairs = [(entry.prediction, entry.lift) for entry in entries if entry.prediction is not None and entry.lift]
    if not pairs:
        return "No prediction was recorded. Put one under `prediction` in the spec before a test starts."
    within = sum(own.interval[0] <= predicted <= own.interval[1] for predicted, own in pairs)
    above = sum(predicted > own.interval[1] for predicted, own in pairs)
    return (
        f"Of {counted(len(pairs), 'prediction')}, {within:,} lay within the interval, {above:,} above it and "
        f"{len(pairs) - within - above:,} below it. On average owners predicted "
        f"{lift(fmean(predicted for predicted, _ in pairs))} and saw {lift(fmean(own.observed for _, own in pairs))}."
    )


def _follow_ups(review: Review) -> _Part:
    rows = []
    for entry in review.results:
        if entry.follow_ups:
            observed, expected = (entry.lift.observed, entry.lift.expected) if entry.lift else (None, None)
            rows.append([_name(entry), _lift(observed), _lift(expected), "", ""])
        for later in entry.follow_ups:
            rows.append([f"  {later.kind} {later.experiment}", "", "", lift(later.lift), lifts(later.interval)])
    if rows:
        yield "What replications and holdouts later measured"
        yield [["experiment: treatment (metric)", "observed", "expected", "later", "interval"], *rows]


def _metrics(review: Review) -> _Part:
    if not review.metrics:
        return
    yield "Metrics"
    yield [["metric", "experiments", "moved", "typical true lift", "1 in 10 exceeds"], *map(_metric, review.metrics)]
    yield (
        f"Moved counts treatments with p of {MOVED_P} or less, which chance alone gives to {setting(MOVED_P)}. The "
        f"true lifts, up or down, are those of the fitted prior, which needs {FEWEST_EXPERIMENTS} experiments."
    )
    if review.long_term is None and len(review.metrics) > 1:
        yield "To see which metrics agree with a long-term one, name it with --long-term."


def _metric(record: MetricRecord) -> list[str]:
    sizes = [percent(record.prior.typical_lift), percent(record.prior.large_lift)] if record.prior else [MISSING] * 2
    moved = f"{record.moved:,} of {record.treatments:,} ({record.moved_share:.0%})"
    return [record.metric, f"{record.experiments:,}", moved, *sizes]


def _agreement(review: Review) -> _Part:
    rows = [
        [record.metric, f"{own.experiments:,}", f"{own.same:,}", f"{own.opposite:,}", own.reading]
        for record in review.metrics
        if (own := record.agreement)
    ]
    if not rows:
        return
    yield f"Agreement with {review.long_term}"
    yield [["metric", "experiments", "both moved alike", "moved apart", "reading"], *rows]
    yield (
        "Alike means both better or both worse. Two metrics of one experiment share its units and so its luck, which "
        "makes them move together even when nothing changed. The counts include that. The reading says agrees or "
        f"opposes only beyond the most that shared luck could explain, and needs {FEWEST_PAIRS} experiments. A good "
        "OEC moves often and agrees."
    )


def _notes(review: Review) -> _Part:
    if review.notes:
        yield "Notes"
        yield from review.notes


def _name(entry: Entry) -> str:
    return f"{entry.experiment}: {entry.variant} ({entry.metric})"


def _lift(value: float | None) -> str:
    return MISSING if value is None else lift(value)


def _draw(item: str | _Table, screen: Screen) -> Iterator[str]:
    if isinstance(item, str):
        yield from screen.wrapped(item, _INDENT)
        return
    widths = [max(map(len, column)) + 2 for column in zip(*item, strict=True)][1:]
    names = [screen.clean(row[0]) for row in item]
    room = min(max(WIDTH - len(_INDENT) - sum(widths), 0), max(map(cell_len, names)))
    for name, row in zip(names, item, strict=True):
        if is_long := cell_len(name) > room:  # it takes a line of its own, so that no name is cut
            yield from screen.wrapped(name, _INDENT)
        figures = "".join(cell.rjust(width) for cell, width in zip(row[1:], widths, strict=True))
        yield f"{_INDENT}{set_cell_size('' if is_long else name, room)}{figures}".rstrip()
