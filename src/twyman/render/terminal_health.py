"""The findings for a terminal: those that are raised in full, and the rest by name."""

from collections.abc import Iterator

from rich.text import Text

from twyman.render import display, labels, terminal_charts
from twyman.render.screen import Screen
from twyman.scorecard import Finding, Scorecard, Status

_STATUSES = {
    "block": ("BLOCK", "bold reverse"),
    "warn": ("WARN", "bold"),
    "pass": ("pass", "dim"),
    "skipped": ("skip", "dim"),
}
_LISTED_WARNINGS = 10
_CHARTS = 3
_ALWAYS_SPELT_OUT = ("srm", "bots", "outliers")  # they count the units of each arm, and those that rules touched
_INDENT = " " * 9


def health(card: Scorecard, screen: Screen) -> Iterator[Text]:
    yield Text.assemble(("Health", "bold"), (f"  {display.tally(card.findings)}", "dim"))
    problems, rest = display.problems(card), []
    for number, finding in enumerate(problems):
        if number < _LISTED_WARNINGS or finding.status == "block" or finding.check in _ALWAYS_SPELT_OUT:
            yield from _finding(finding, card, screen, with_chart=number < _CHARTS)
        else:
            rest.append(finding)
    more = "this warning too" if len(rest) == 1 else f"these {len(rest):,} more warnings"
    yield from _named("warn", rest, screen, f" --html has {more}.")
    passed = display.with_status(card, "pass")
    for finding in (each for each in passed if each.check in _ALWAYS_SPELT_OUT):
        yield from _finding(finding, card, screen)
    yield from _named("pass", [each for each in passed if each.check not in _ALWAYS_SPELT_OUT], screen)
    yield from _named("skipped", display.with_status(card, "skipped"), screen, " --html says what each needs.")


def _finding(finding: Finding, card: Scorecard, screen: Screen, *, with_chart: bool = False) -> Iterator[Text]:
    name = screen.text(f"{labels.check_name(finding)}: ", "bold" if finding.is_raised else "")
    message = screen.text(finding.message, "" if finding.is_raised else "dim")
    yield from screen.paragraph(Text.assemble(name, message), _lead(finding.status))
    if with_chart and finding.chart and finding.chart.labels:
        yield from terminal_charts.chart(finding.chart, screen, _INDENT)
    for title, sentence in display.consequences(finding, card):
        yield from screen.paragraph(screen.text(f"{title}: {sentence}"), _INDENT)


def _named(status: Status, findings: list[Finding], screen: Screen, more: str = "") -> Iterator[Text]:
    """By their keys, which are short and are the headings of the catalogue."""
    if names := ", ".join(dict.fromkeys(each.check for each in findings)):
        yield from screen.paragraph(screen.text(f"{names}.{more}", "dim"), _lead(status))


def _lead(status: Status) -> Text:
    word, style = _STATUSES[status]
    return Text.assemble("  ", (word, style), _INDENT[2 + len(word) :])
