"""The A/A harness's findings in words, and for a terminal."""

from collections import Counter
from collections.abc import Iterator, Sequence

from rich.cells import cell_len, set_cell_size

from twyman.analysis.aa.outcome import Calibration, MetricCheck
from twyman.render.display import period_text
from twyman.render.figures import MISSING
from twyman.render.screen import Screen
from twyman.render.terminal import WIDTH
from twyman.wording import counted, listed, p_value, setting

COLUMNS = ("False positives", "Wins", "Losses", "Withheld", "Uniform p")

_STATUSES = {"fail": "FAIL", "withheld": "held", "pass": "pass"}  # in the order of display
_BARS, _ASCII_BARS = " ▁▂▃▄▅▆▇█", " .:-=+*%#"
_BINS_A_BAR = 2
_GAP = "  "
_MOST_SPLITS = 3  # to spell out


def headline(found: Calibration) -> str:
    counts, total = Counter[str](each.status for each in found.metrics.values()), len(found.metrics)
    verbs = {"fail": ("fails", "fail"), "withheld": ("is withheld", "are withheld"), "pass": ("passes", "pass")}
    parts = [f"{count:,} {verb[count > 1]}" for status, verb in verbs.items() if (count := counts[status])]
    return f"Of {counted(total, 'metric')}, {listed(parts)}."


def facts(found: Calibration) -> dict[str, str]:
    splits = [" / ".join(f"{name} {share * 100:.3g}%" for name, share in each.items()) for each in found.weights]
    return {
        "Splits": f"{found.runs:,}, with seed {found.seed}",
        f"{found.noun.title()}s": f"{found.units:,}"
        + (f" in {found.buckets:,} buckets" if found.buckets < found.units else ""),
        "Weights": ", then ".join(splits)
        if len(splits) <= _MOST_SPLITS
        else f"{splits[0]} at first, in {len(splits)} phases",
    } | ({"Period": period_text(found.period)} if found.period else {})


def legend(found: Calibration) -> str:
    return (
        f"A random split has no effect to find, so {setting(found.alpha)} of the tests should be significant, half as "
        "false wins and half as false losses, and the histogram of p-values should be flat. In brackets is the 95% "
        "interval of the simulation. A withheld split is one where a guard gave no estimate; the rates leave it out."
    )


def worst_first(found: Calibration) -> list[tuple[str, MetricCheck]]:
    return sorted(found.metrics.items(), key=lambda pair: list(_STATUSES).index(pair[1].status))


def cells(check: MetricCheck) -> list[str]:
    """Under `COLUMNS`."""
    rate, wins, losses = (
        MISSING if share is None else f"{share:.1%}"
        for share in (check.false_positive_rate, check.false_win_rate, check.false_loss_rate)
    )
    if check.interval:
        rate += f" ({check.interval[0] * 100:.1f}-{check.interval[1] * 100:.1f})"
    uniform = MISSING if check.uniformity_p is None else p_value(check.uniformity_p)
    return [rate, wins, losses, f"{check.withheld:.1%}" if check.withheld else "0%", uniform]


def heights(histogram: Sequence[int]) -> tuple[list[float], float]:
    """Each bar, and a flat histogram, as a share of the full height. That is twice the flat one, or the tallest bar."""
    flat = sum(histogram) / len(histogram)
    top = max(2 * flat, *histogram, 1)
    return [count / top for count in histogram], flat / top


def to_text(found: Calibration, *, encoding: str = "utf-8") -> str:
    screen = Screen.plain(WIDTH, encoding)
    about = [line for name, fact in facts(found).items() for line in screen.wrapped(fact, f"{name:9}")]
    problems = [
        [
            *screen.wrapped(f"{name}: {check.message}", _STATUSES[check.status] + _GAP),
            *screen.wrapped(check.remedy, " " * 6),
        ]
        for name, check in worst_first(found)
        if check.remedy
    ]
    sections = [
        [*screen.wrapped(f"A/A check of {found.experiment}"), *about],
        screen.wrapped(headline(found)),
        list(_table(found, screen)),
        *problems,
        [line for text in (legend(found), *found.notes) for line in screen.wrapped(text)],
    ]
    return "\n\n".join("\n".join(lines) for lines in sections)


def _table(found: Calibration, screen: Screen) -> Iterator[str]:
    rows = [["", "Metric", *COLUMNS, "p: 0 to 1 "]]
    for name, check in worst_first(found):
        rows.append([_STATUSES[check.status], screen.clean(name), *cells(check), _bars(check.histogram, screen)])
    widths = [max(map(cell_len, column)) for column in zip(*rows, strict=True)]
    widths[1] -= max(sum(widths) + len(_GAP) * (len(widths) - 1) - screen.width, 0)
    for status, name, *figures in rows:
        if cell_len(name) > widths[1]:  # a long name takes lines of its own, since it is often its end that differs
            yield from screen.wrapped(name, status + _GAP)
            status = name = ""
        right = (text.rjust(width) for text, width in zip(figures, widths[2:], strict=True))
        yield _GAP.join([status.ljust(widths[0]), set_cell_size(name, widths[1]), *right]).rstrip()


def _bars(histogram: Sequence[int], screen: Screen) -> str:
    glyphs = _BARS if screen.encoding.startswith("utf") else _ASCII_BARS
    merged = [sum(histogram[first : first + _BINS_A_BAR]) for first in range(0, len(histogram), _BINS_A_BAR)]
    return "".join(glyphs[max(round(height * (len(glyphs) - 1)), height > 0)] for height in heights(merged)[0])
