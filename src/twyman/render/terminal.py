"""The scorecard for a terminal: verdict, then health, then metrics."""

from collections.abc import Iterator
from dataclasses import dataclass
from io import StringIO

from rich.console import Console, ConsoleOptions, RenderableType, RenderResult
from rich.text import Text

from twyman import wording
from twyman.render import display, labels, looks, outlook, terminal_looks, terminal_metrics
from twyman.render.screen import Screen
from twyman.scorecard import Finding, Scorecard

WIDTH = 100

_VERDICT_STYLES = {"ship": "bold reverse green", "abort": "bold reverse red"}
_STATUSES = {
    "block": ("BLOCK", "bold reverse"),
    "warn": ("WARN", "bold"),
    "pass": ("pass", "dim"),
    "skipped": ("skip", "dim"),
}
_LISTED_FINDINGS = 10


def scorecard(card: Scorecard) -> RenderableType:
    return _Renderable(card)


def to_text(card: Scorecard, *, width: int = WIDTH) -> str:
    """Without colour, whatever the environment asks for."""
    output = StringIO()
    console = Console(
        file=output, width=width, color_system=None, force_terminal=False, force_jupyter=False, legacy_windows=False
    )
    console.print(scorecard(card))
    return output.getvalue()


@dataclass(frozen=True, slots=True)
class _Renderable:
    """Laid out when it is printed, since only then are the width and the character set known."""

    card: Scorecard

    def __rich_console__(self, console: Console, options: ConsoleOptions) -> RenderResult:
        screen = Screen(console, min(options.max_width, WIDTH), options.encoding)
        order = _heading, _verdicts, _health, _blinded, _results, terminal_looks.trails, _replications, _background
        parts = [list(part(self.card, screen)) for part in order]
        for number, lines in enumerate(filter(None, parts)):
            yield from [Text(), *lines] if number else lines


def _heading(card: Scorecard, screen: Screen) -> Iterator[Text]:
    yield from screen.paragraph(screen.text(card.experiment, "bold"))
    arms = [f"{units:,} in {display.arm_name(variant, card)}" for variant, units in card.units.items()]
    yield from screen.paragraph(screen.text(f"Units: {', '.join(arms)}", "dim"))
    if card.period:
        yield from screen.paragraph(screen.text(f"Period: {display.period_text(card.period)}", "dim"))
    if card.progress:
        yield from screen.paragraph(screen.text(f"Progress: {looks.progress_text(card.progress)}", "dim"))


def _verdicts(card: Scorecard, screen: Screen) -> Iterator[Text]:
    for number, (variant, verdict) in enumerate(card.verdicts.items()):
        if number:
            yield Text()
        style = _VERDICT_STYLES.get(verdict.verdict, "bold reverse")
        badge = Text.assemble((f" {labels.VERDICTS[verdict.verdict].upper()} ", style), " ")
        yield from screen.paragraph(screen.text(f"{variant} against {card.control}", "bold"), badge)
        yield from screen.paragraph(screen.text(verdict.reason), "  ")


def _health(card: Scorecard, screen: Screen) -> Iterator[Text]:
    yield Text.assemble(("Health", "bold"), (f"  {display.tally(card.findings)}", "dim"))
    findings = display.problems(card) + display.routine_findings(card)
    listed = max(_LISTED_FINDINGS, sum(finding.status == "block" for finding in findings))
    for finding in findings[:listed]:
        yield from _finding(finding, screen)
    if rest := findings[listed:]:
        more = f"--html has {wording.counted(len(rest), 'more finding')}: {display.tally(rest)}."
        yield from screen.paragraph(screen.text(more, "dim"), "  ")


def _finding(finding: Finding, screen: Screen) -> Iterator[Text]:
    word, style = _STATUSES[finding.status]
    lead = Text.assemble("  ", (word, style), " " * (7 - len(word)))
    is_problem = finding.status in ("block", "warn")
    name = screen.text(f"{labels.check_name(finding)}: ", "bold" if is_problem else "")
    yield from screen.paragraph(Text.assemble(name, screen.text(finding.message, "" if is_problem else "dim")), lead)
    if finding.remedy:
        yield from screen.paragraph(screen.text(f"What to do: {finding.remedy}"), " " * len(lead))


def _blinded(card: Scorecard, screen: Screen) -> Iterator[Text]:
    if card.blinded:
        yield from screen.paragraph(screen.text(labels.blinded_sentence(card.blinded), "bold"))


def _results(card: Scorecard, screen: Screen) -> Iterator[Text]:
    if card.blocked and card.results:
        yield from screen.paragraph(screen.text(labels.REVEALED, "bold reverse"))
        yield Text()
    if card.results:
        yield from terminal_metrics.results(card, screen)
    elif card.blocked:
        yield from screen.paragraph(screen.text(labels.WITHHELD, "bold"))


def _replications(card: Scorecard, screen: Screen) -> Iterator[Text]:
    if card.replications:
        name, meaning = labels.REPLICATION
        yield from screen.paragraph(Text.assemble((name, "bold"), (f"  {meaning}", "dim")))
    for each in card.replications:
        yield from screen.paragraph(screen.text(outlook.replication_text(each, card)), "  ")
    for caveat in outlook.caveats(card):
        yield from screen.paragraph(screen.text(caveat, "dim"), "  ")


def _background(card: Scorecard, screen: Screen) -> Iterator[Text]:
    groups = {
        "Inferred": card.choices,
        "Notes": card.notes,
        "Rows": [f"{source.name}: {display.input_text(source)}" for source in card.inputs],
    }
    for title, sentences in groups.items():
        for number, sentence in enumerate(sentences):
            lead = Text(("" if number else title).ljust(10), "bold")
            yield from screen.paragraph(screen.text(sentence, "dim"), lead)
