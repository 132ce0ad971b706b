"""The scorecard for a terminal: verdict, then health, then metrics."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from io import StringIO

from rich.console import Console, ConsoleOptions, RenderableType, RenderResult
from rich.text import Text

from twyman import wording
from twyman.render import (
    crowd,
    designs,
    display,
    labels,
    looks,
    outlook,
    population,
    terminal_exhibits,
    terminal_looks,
    terminal_metrics,
)
from twyman.render.exhibit import Exhibit
from twyman.render.screen import Screen
from twyman.render.terminal_health import health
from twyman.scorecard import Scorecard

WIDTH = 100

_VERDICT_STYLES = {"ship": "bold reverse green", "abort": "bold reverse red"}


def scorecard(card: Scorecard) -> RenderableType:
    return _Renderable(partial(_scorecard, card))


def exhibits(shown: Sequence[Exhibit]) -> RenderableType:
    return _Renderable(partial(terminal_exhibits.exhibits, shown))


def to_text(card: Scorecard, *, width: int = WIDTH) -> str:
    return _plain(scorecard(card), width)


def exhibits_text(shown: Sequence[Exhibit]) -> str:
    return _plain(exhibits(shown), WIDTH)


def _plain(renderable: RenderableType, width: int) -> str:
    """Without colour, whatever the environment asks for."""
    output = StringIO()
    console = Console(
        file=output, width=width, color_system=None, force_terminal=False, force_jupyter=False, legacy_windows=False
    )
    console.print(renderable)
    return output.getvalue()


@dataclass(frozen=True, slots=True)
class _Renderable:
    """Laid out when it is printed, since only then are the width and the character set known."""

    lines: Callable[[Screen], Iterable[Text]]

    def __rich_console__(self, console: Console, options: ConsoleOptions) -> RenderResult:
        yield from self.lines(Screen(console, min(options.max_width, WIDTH), options.encoding))


def _scorecard(card: Scorecard, screen: Screen) -> Iterator[Text]:
    first = _heading, _verdicts, _health, _exclusions, _blinded, _design, _results
    last = _diluted, _trails, _replications, _background
    parts = [list(part(card, screen)) for part in (*first, *last)]
    for number, lines in enumerate(filter(None, parts)):
        yield from [Text(), *lines] if number else lines


def _health(card: Scorecard, screen: Screen) -> Iterable[Text]:
    return health(card, screen) if card.findings or card.verdicts else ()


def _design(card: Scorecard, screen: Screen) -> Iterator[Text]:
    return terminal_exhibits.exhibits(designs.exhibits(card), screen)


def _heading(card: Scorecard, screen: Screen) -> Iterator[Text]:
    yield from screen.paragraph(screen.text(card.experiment, "bold"))
    yield from screen.paragraph(screen.text(f"{card.noun.capitalize()}s: {crowd.units_text(card)}", "dim"))
    if card.period:
        yield from screen.paragraph(screen.text(f"Period: {display.period_text(card.period)}", "dim"))
    if card.progress:
        yield from screen.paragraph(screen.text(f"Progress: {looks.progress_text(card.progress, card.noun)}", "dim"))


def _verdicts(card: Scorecard, screen: Screen) -> Iterator[Text]:
    order = crowd.ranking(card)
    for number, variant in enumerate(crowd.leading(card.verdicts, order)):
        verdict = card.verdicts[variant]
        if number:
            yield Text()
        style = _VERDICT_STYLES.get(verdict.verdict, "bold reverse")
        badge = Text.assemble((f" {labels.VERDICTS[verdict.verdict].upper()} ", style), " ")
        yield from screen.paragraph(screen.text(f"{variant} against {card.control}", "bold"), badge)
        yield from screen.paragraph(screen.text(verdict.reason), "  ")
    if others := crowd.others(card.verdicts, order):
        yield from [Text(), *screen.paragraph(screen.text("The other variants. --html has each reason.", "dim"))]
    for kind, names in others.items():
        lead = Text(f"  {labels.VERDICTS[kind]} ({len(names)}): ", "bold")
        yield from screen.paragraph(screen.text(wording.listed(names, most=4)), lead)


def _blinded(card: Scorecard, screen: Screen) -> Iterator[Text]:
    if card.blinded:
        yield from screen.paragraph(screen.text(labels.blinded_sentence(card.blinded), "bold"))


def _results(card: Scorecard, screen: Screen) -> Iterator[Text]:
    if card.blocked and card.results:
        yield from screen.paragraph(screen.text(labels.REVEALED, "bold reverse"))
        yield Text()
    if card.results:
        if (shown := crowd.narrowed(card)) is not card:
            yield from screen.paragraph(screen.text("The leading cells against the control. --html has all.", "dim"))
        yield from terminal_metrics.results(shown, screen)
    elif card.blocked:
        yield from screen.paragraph(screen.text(f"{labels.WITHHELD} --reveal shows them anyway.", "bold"))


def _trails(card: Scorecard, screen: Screen) -> Iterator[Text]:
    return terminal_looks.trails(crowd.narrowed(card), screen)


def _sentences(heading: labels.Term, sentences: list[str], screen: Screen) -> Iterator[Text]:
    if sentences:
        yield from screen.paragraph(Text.assemble((heading.name, "bold"), (f"  {heading.meaning}", "dim")))
    for sentence in sentences:
        yield from screen.paragraph(screen.text(sentence), "  ")


def _exclusions(card: Scorecard, screen: Screen) -> Iterator[Text]:
    return _sentences(labels.EXCLUSIONS, [population.exclusion_text(each) for each in card.exclusions], screen)


def _diluted(card: Scorecard, screen: Screen) -> Iterator[Text]:
    return _sentences(labels.DILUTED, [population.diluted_text(each, card) for each in card.diluted], screen)


def _replications(card: Scorecard, screen: Screen) -> Iterator[Text]:
    sentences = [outlook.replication_text(each, card) for each in card.replications]
    yield from _sentences(labels.REPLICATION, sentences, screen)
    for caveat in outlook.caveats(card):
        yield from screen.paragraph(screen.text(caveat, "dim"), "  ")


def _background(card: Scorecard, screen: Screen) -> Iterator[Text]:
    groups = {
        "Scope": card.scope,
        "Inferred": card.choices,
        "Notes": card.notes,
        "Rows": [f"{source.name}: {display.input_text(source)}" for source in card.inputs],
    }
    for title, sentences in groups.items():
        for number, sentence in enumerate(sentences):
            lead = Text(("" if number else title).ljust(10), "bold")
            yield from screen.paragraph(screen.text(sentence, "dim"), lead)
