"""Omnibus, permutation and randomisation tests."""

from collections.abc import Iterator, Sequence

from twyman.render import figures
from twyman.render.exhibit import Exhibit, Grid
from twyman.scorecard import Chart, Line, Scorecard
from twyman.sections.classical import Test
from twyman.wording import counted, listed

_ASIDE = "Each p-value is two-sided, is not corrected for the others, and does not change the verdict."
_DEALT = {
    "randomisation": ("Randomisation tests", "How often the design's own draw, made again, gives as large a t."),
    "permutation": ("Permutation tests", "How often shuffling the variants gives as large a t."),
}
_OMNIBUS = {"welch_f": "Welch's F", "chi_square": "chi-square"}
_MOST_CHARTS = 2


def exhibits(card: Scorecard) -> Iterator[Exhibit]:
    for kind, (title, meaning) in _DEALT.items():
        if tests := [each for each in card.tests if each.kind == kind]:
            header = ("metric", "variant", "drawn", "t", "p")
            rows = [_dealt(each) for each in tests if each.null]
            charts = list(_nulls(tests, card.method.alpha))[:_MOST_CHARTS]
            grids = [Grid(f"Against {card.control}", header, rows, text_columns=3)] if rows else []
            yield Exhibit(title, f"{meaning} {_ASIDE}", _reasons(tests), grids, charts)
    if tests := [each for each in card.tests if each.kind in _OMNIBUS]:
        header = ("metric", "test", "statistic", "df", "p")
        rows = [_across(each) for each in tests if each.p_value is not None]
        grids = [Grid("Across all the variants", header, rows, text_columns=2)] if rows else []
        yield Exhibit("Omnibus tests", f"Whether any variant differs from any other. {_ASIDE}", _reasons(tests), grids)


def _reasons(tests: Sequence[Test]) -> list[str]:
    names: dict[str, dict[str, None]] = {}
    for each in (each for each in tests if each.unavailable):
        name = f"{each.metric} ({_OMNIBUS[each.kind]})" if each.kind == "chi_square" else each.metric
        names.setdefault(each.unavailable or "", {})[name] = None
    return [f"No test of {listed(metrics)}. {reason}" for reason, metrics in names.items()]


def _dealt(test: Test) -> list[str]:
    assert test.null is not None
    null = test.null
    ways = f"all {counted(null.draws, 'way')}" if null.is_exact else f"{null.draws:,} times"
    statistic = figures.MISSING if test.statistic is None else f"{test.statistic:+.2f}"
    drawn = f"{counted(null.dealt, null.noun)}, {ways}"
    return [test.metric, test.variant or "", drawn, statistic, figures.p_value(test.p_value)]


def _across(test: Test) -> list[str]:
    freedom = ", ".join(f"{each:.1f}".removesuffix(".0") for each in test.freedom)
    return [test.metric, _OMNIBUS[test.kind], f"{test.statistic:,.2f}", freedom, figures.p_value(test.p_value)]


def _nulls(tests: Sequence[Test], alpha: float) -> Iterator[Chart]:
    for test in tests:
        if test.null and test.statistic is not None:
            seen, centres = test.statistic, test.null.centres
            labels = tuple(f"{each:+g}" if each else "0" for each in centres)
            nearest = labels[min(range(len(labels)), key=lambda place: abs(centres[place] - seen))]
            is_drawn = centres[0] <= seen <= centres[-1]
            marked = (nearest,) if is_drawn and (test.p_value or 1) <= alpha else ()
            title = f"The t of {test.metric} in {test.variant} by chance alone, beside the {seen:+.2f} that was seen"
            yield Chart(title, "path", "share", labels, (Line("draws", test.null.shares),), marked=marked)
