"""The exhibits of a factorial: its effects, and its cells."""

from collections.abc import Iterator
from statistics import fmean

from twyman import wording
from twyman.render import figures, labels
from twyman.render.designs import structure, surface
from twyman.render.exhibit import Exhibit, Grid
from twyman.scorecard import Chart, Line, MetricInfo, Scorecard
from twyman.sections.factors import Contrast, Factorial, Response, Term

_ALL_TERMS_UP_TO = 8
_WORTH_A_LOOK = 0.01  # as a p-value before the correction
_MOST_PLOTS = 2
_MOST_OTHERS = 20
_BEST_CELLS, _WORST_CELLS = 6, 2
_NOISES = {
    "units": "",
    "residuals": "The error comes from the runs' residuals.",
    "lenth": "With no runs to spare, the error comes from the smaller effects, taken to be noise (Lenth's method).",
    None: "Nothing is left to measure the error by, so no effect can be told from noise. Repeat some runs.",
}
_SCALE = (
    "An effect is the mean at one level less that at the first, on average over the other factors. An interaction is "
    "half the change in one effect with another factor. p allows for the number of terms; the intervals do not."
)


def exhibits(card: Scorecard) -> Iterator[Exhibit]:
    if card.surface:
        yield surface.exhibit(
            card.surface, next(each for each in card.metrics if each.name == card.surface.metric), card
        )
    if not (design := card.factorial):
        return
    infos, (first, *rest) = {each.name: each for each in card.metrics}, design.responses
    info, meaning = infos[first.metric], f"What each does to {first.metric}, alone and with the others."
    sizes = [len(each) for each in design.levels]
    opening = structure.sentence(sizes, len(design.cells), design.resolution, design.defining_relation)
    if first.unavailable:
        yield Exhibit("Factors", meaning, [opening, first.unavailable])
        return
    shown = _shown(first)
    sentences = [_moved(first), *_best(card, design, first, info), opening, *_cautions(card, design, first, shown)]
    others = _others(rest, infos, design) if rest else None
    yield Exhibit(
        "Factors",
        meaning,
        [*sentences, *([f"No factor clearly moves {_names(rest)}."] if others and not others.rows else [])],
        [
            _effects(shown, info, design, card),
            *([others] if others and others.rows else []),
            _cells(card, design, first, info),
        ],
        [_effects_chart(shown, first, design), *_interaction_charts(design, first, info)],
    )


def _names(responses: list[Response]) -> str:
    return wording.listed((each.metric for each in responses), most=4)


def _shown(response: Response) -> dict[str, Term]:
    """Of many terms, the main effects and the interactions that are significant or come near."""
    terms = response.terms
    is_few = sum(len(each.contrasts) for each in terms.values()) <= _ALL_TERMS_UP_TO
    near = [name for name, each in terms.items() if each.p_value is not None and each.p_value <= _WORTH_A_LOOK]
    return {
        name: each for name, each in terms.items() if is_few or each.significant or name in near or not each.factors[1:]
    }


def _moved(response: Response) -> str:
    found = sorted((each for each in response.terms.values() if each.significant), key=lambda each: -abs(each.effect))
    names = [":".join(each.factors) + (" (or an alias)" if _has_near_alias(each) else "") for each in found]
    if not names:
        rest = " The intervals show what remains possible." if response.noise else ""
        return f"No factor clearly moves {response.metric}.{rest}"
    return f"What moves {response.metric}: {wording.listed(names)}."


def _has_near_alias(term: Term) -> bool:
    return any(each.count(":") <= 1 for each in term.aliases)


def _best(card: Scorecard, design: Factorial, response: Response, info: MetricInfo) -> Iterator[str]:
    if not (best := response.best):
        return
    if not best.interval:
        yield "No combination is expected to beat the control."
        return
    low, high, measured, expected = (
        figures.difference(each, info) for each in (*best.interval, best.difference, best.expected_difference)
    )
    lift = "" if best.expected_lift is None else f" ({figures.lift(best.expected_lift)})"
    is_clear = best.interval[0] > 0 if info.goal == "increase" else best.interval[1] < 0
    verdict = card.verdicts.get(best.variant)
    yield (
        f"{'The best combination is' if is_clear else 'No combination clearly beats the control. The likeliest is'} "
        f"{best.variant}. It {'measured' if _is_exact(response) else 'is fitted at'} {measured} against the control. "
        "Pooling what all the cells say, and allowing for "
        f"its having been picked, expect {expected}{lift}, within {low} to {high}."
        + (f" Its verdict: {labels.VERDICTS[verdict.verdict].lower()}." if verdict else "")
    )
    yield from _untried(design, response, info)


def _is_exact(response: Response) -> bool:
    """The model has a coefficient for every cell, and so gives back the cells' own means."""
    cells = sum(each is not None for each in response.cell_means)
    return 1 + sum(len(each.contrasts) for each in response.terms.values()) == cells


def _untried(design: Factorial, response: Response, info: MetricInfo) -> Iterator[str]:
    sign, favoured = info.sign, {}
    for place, (factor, levels) in enumerate(zip(design.factors, design.levels, strict=True)):
        if (term := response.terms[factor]).significant:
            gains = [0, *(sign * each.effect for each in term.contrasts)]
            favoured[place] = levels[gains.index(max(gains))]
    if not any(all(cell.levels[place] == level for place, level in favoured.items()) for cell in design.cells):
        setting = wording.listed(f"{design.factors[place]} = {level}" for place, level in favoured.items())
        yield f"The main effects favour {setting}, which no cell combined. Test that next."


def _cautions(card: Scorecard, design: Factorial, response: Response, shown: dict[str, Term]) -> Iterator[str]:
    yield from surface.doubts(card, response.metric, design.is_sequential)
    if crossed := [name for name, each in shown.items() if each.significant and len(each.factors) > 1]:
        yield f"Because of {wording.listed(crossed, most=4)}, those factors' main effects are averages of unlike parts."
    if noise := _NOISES[response.noise]:
        yield noise
    if response.omitted:
        yield f"Not estimated, and so taken to be nil: {wording.listed(response.omitted, most=5)}."
    if hidden := len(response.terms) - len(shown):
        yield f"Not significant, and only in the JSON report: {wording.counted(hidden, 'more interaction')}."


def _levels(term: Term, contrast: Contrast, design: Factorial) -> str:
    if len(term.factors) > 1:
        return ", ".join(contrast.levels) if len(term.contrasts) > 1 else ""
    return f"{contrast.levels[0]} vs {design.levels[design.factors.index(term.factors[0])][0]}"


def _rows(term: Term, design: Factorial, info: MetricInfo) -> Iterator[list[str]]:
    """Levels, effect, interval, p and log odds ratio. A joint test has its own row, since it is no one contrast's."""
    p = figures.p_value(term.adjusted_p_value) + (" *" if term.significant else "  ")
    if is_joint := len(term.contrasts) > 1:
        yield ["any", "", "", p, ""]
    for each in term.contrasts:
        interval = " to ".join(figures.difference(end, info) for end in each.interval or ())
        odds = "" if each.log_odds_ratio is None else f"{each.log_odds_ratio:+.3f} ({each.log_odds_se:.3f})"
        yield [_levels(term, each, design), figures.difference(each.effect, info), interval, p * (not is_joint), odds]


def _effects(shown: dict[str, Term], info: MetricInfo, design: Factorial, card: Scorecard) -> Grid:
    rows = [
        [*(("", "") if place else (name, structure.aliases_text(term.aliases))), *row]
        for name, term in shown.items()
        for place, row in enumerate(_rows(term, design, info))
    ]
    header = ["term", "mixed up with", "levels", "effect", f"{wording.setting(card.method.confidence)} interval", "p  "]
    return Grid(f"Effects on {info.name}", [*header, "log odds ratio (se)"], rows, 3, f"* is significant. {_SCALE}")


def _others(responses: list[Response], infos: dict[str, MetricInfo], design: Factorial) -> Grid:
    rows = [
        [term.metric, name, structure.aliases_text(term.aliases), *row[:-1]]
        for response in responses
        for name, term in response.terms.items()
        if term.significant
        for row in _rows(term, design, infos[term.metric])
    ]
    note = f"These are {_MOST_OTHERS} of {len(rows):,}." if len(rows) > _MOST_OTHERS else ""
    header = ["metric", "term", "mixed up with", "levels", "effect", "interval", "p  "]
    return Grid("Significant effects on the other metrics", header, rows[:_MOST_OTHERS], 4, note)


def _cells(card: Scorecard, design: Factorial, response: Response, info: MetricInfo) -> Grid:
    known = [pair for pair in zip(response.cell_means, design.cells, strict=True) if pair[0] is not None]
    ranked = sorted(known, key=lambda pair: pair[0] or 0, reverse=info.goal == "increase")
    named = (card.control, response.best and response.best.variant)
    rows = []
    for rank, (mean, cell) in enumerate(ranked, 1):
        if rank <= _BEST_CELLS or rank > len(ranked) - _WORST_CELLS or cell.variant in named:
            verdict = card.verdicts.get(cell.variant)
            said = labels.VERDICTS[verdict.verdict].lower() if verdict else "control" * (cell.variant == card.control)
            value = (wording.rate if info.is_rate else wording.number)(mean or 0)
            rows.append([str(rank), cell.variant, said, value, f"{card.units[cell.variant]:,}"])
    note = f"These are {len(rows)} of {len(ranked)}." if len(rows) < len(ranked) else ""
    return Grid(
        f"Cells, as {'measured' if _is_exact(response) else 'fitted'}",
        ["rank", "cell", "verdict" if card.verdicts else " ", info.name, "units"],
        rows,
        3,
        note,
    )


def _effects_chart(shown: dict[str, Term], response: Response, design: Factorial) -> Chart:
    named = {
        f"{name} {_levels(term, each, design)}" if len(term.contrasts) > 1 else name: (term, each)
        for name, term in shown.items()
        for each in term.contrasts
    }
    is_relative = all(each is None or each > 0 for each in response.cell_means)
    scale = 1 / response.mean if is_relative and response.mean else 1
    intervals = [each.interval and (scale * each.interval[0], scale * each.interval[1]) for _, each in named.values()]
    line = Line("effect", tuple(scale * each.effect for _, each in named.values()), tuple(intervals))
    marked = tuple(label for label, (term, each) in named.items() if term.significant and not _may_be_nil(each))
    title = f"Effects on {response.metric}{', as a share of its mean' * is_relative}"
    return Chart(title, "intervals", "lift" if is_relative else "number", tuple(named), (line,), 0, marked)


def _may_be_nil(contrast: Contrast) -> bool:
    return contrast.interval is None or contrast.interval[0] <= 0 <= contrast.interval[1]


def _interaction_charts(design: Factorial, response: Response, info: MetricInfo) -> Iterator[Chart]:
    """The significant pairs, or else the one that comes nearest. Parallel lines mean that there is no interaction."""
    pairs = sorted(
        (each for each in response.terms.values() if len(each.factors) == 2), key=lambda each: each.p_value or 0
    )
    for term in ([each for each in pairs if each.significant] or pairs[:1])[:_MOST_PLOTS]:
        apart, across = sorted(map(design.factors.index, term.factors), key=lambda place: len(design.levels[place]))
        means: dict[tuple[str, str], list[float]] = {}
        for cell, mean in zip(design.cells, response.cell_means, strict=True):
            means.setdefault((cell.levels[apart], cell.levels[across]), []).extend([] if mean is None else [mean])
        lines = [
            Line(
                f"{design.factors[apart]} = {level}",
                tuple(fmean(own) if (own := means.get((level, other))) else None for other in design.levels[across]),
            )
            for level in design.levels[apart]
        ]
        title = f"{info.name} by {design.factors[across]} and {design.factors[apart]}"
        title += (" (or an alias)" if _has_near_alias(term) else "") + ("" if term.significant else ": not significant")
        ticks = tuple(f"{design.factors[across]} = {each}" for each in design.levels[across])
        yield Chart(
            title,
            "path",
            "share" if info.is_rate else "number",
            design.levels[across] if len(ticks) > 2 else ticks,
            tuple(lines),
        )
