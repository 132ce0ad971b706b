"""What a scorecard shows and in what order, whatever draws it."""

import math
import re
from collections import Counter, defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, field
from datetime import datetime

from twyman import wording
from twyman.render import figures, labels, looks
from twyman.render.axis import Axis, Span
from twyman.render.figures import Line
from twyman.scorecard import DECISION_ROLES, Basis, Finding, Input, MetricInfo, Period, Result, Role, Scorecard, Status

# Control characters, overrides of text direction, and halves of surrogate pairs. Line feeds pass.
_UNPRINTABLE = re.compile("[\x00-\x09\x0b-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff]")


@dataclass(slots=True)
class MetricView:
    info: MetricInfo
    trusted: bool
    totals: list[Line]  # one a treatment
    segments: list[Result]  # put into words only where they are shown
    today: float | None  # in a sequential analysis, the day of the raw figures
    parts: list["MetricView"] = field(default_factory=list)

    @property
    def decides(self) -> bool:
        return self.info.role in DECISION_ROLES

    @property
    def moved(self) -> bool:
        return any(line.stands_out for line in self.totals)

    @property
    def harm_limit(self) -> float | None:
        """The lift at which a guardrail's tolerance runs out."""
        if not self.info.tolerance:
            return None
        return -self.info.sign * self.info.tolerance

    @property
    def traits(self) -> list[str]:
        """What a reader must know to judge the lift."""
        lower = ["lower is better"] if self.info.goal == "decrease" else []
        tolerance = [] if self.info.tolerance is None else [f"tolerance {wording.setting(self.info.tolerance)}"]
        return lower + tolerance

    def earlier_look(self, result: Result) -> str:
        """Says so where the estimate rests on less data than the raw figures."""
        day = result.estimate.day if result.estimate else None
        if day is None or self.today is None or looks.day(day) == looks.day(self.today):
            return ""
        return f"estimate from day {looks.day(day)}, raw figures to day {looks.day(self.today)}"

    def line(self, result: Result, *, relative: bool = True) -> Line:
        return figures.line(result, self.info, trusted=self.trusted, relative=relative)


@dataclass(frozen=True, slots=True)
class Section:
    role: Role
    metrics: list[MetricView]

    @property
    def heading(self) -> labels.Term:
        return labels.ROLES[self.role]

    @property
    def spans(self) -> list[Span]:
        return [line.span for view in with_parts(self.metrics) for line in view.totals if line.span]

    @property
    def decides(self) -> bool:
        return self.metrics[0].decides

    @property
    def bases(self) -> list[Basis]:
        return bases(line for view in with_parts(self.metrics) for line in view.totals)

    def axis(self) -> Axis:
        """It reaches a little past any tolerance, which would otherwise be drawn at the edge and mislead."""
        tolerances = [view.info.tolerance or 0 for view in with_parts(self.metrics)]
        return Axis.around(self.spans, at_least=1.1 * max(tolerances))


def metric_views(card: Scorecard) -> list[MetricView]:
    """The metrics that have results, each ratio with its parts."""
    results: dict[str, list[Result]] = defaultdict(list)
    for result in card.results:
        results[result.metric].append(result)
    trusted, today = not card.blocked, card.progress.day if card.progress else None
    views = {
        info.name: _view(info, results[info.name], trusted, today) for info in card.metrics if info.name in results
    }
    for view in views.values():
        view.parts = [views[name] for name in view.info.parts if name in views]
    return list(views.values())


def bases(lines: Iterable[Line]) -> list[Basis]:
    """The kinds of interval, the commonest first."""
    counts = Counter(line.result.estimate.basis for line in lines if line.result.estimate)
    return [basis for basis, _ in counts.most_common()]


def basis_clause(result: Result, card: Scorecard, among: list[Basis]) -> str:
    """What kind a row's interval is, where it is not the kind that its heading names."""
    estimate = result.estimate
    return f"*{labels.basis_name(card.method, estimate.basis)}" if estimate and estimate.basis != among[0] else ""


def with_parts(metrics: list[MetricView]) -> list[MetricView]:
    return [view for metric in metrics for view in (metric, *metric.parts)]


def sections(metrics: list[MetricView]) -> list[Section]:
    by_role = (Section(role, [metric for metric in metrics if metric.info.role == role]) for role in labels.ROLES)
    return [section for section in by_role if section.metrics]


def problems(card: Scorecard) -> list[Finding]:
    """Blocks and warnings in the scorecard's order, which has a cause before its symptoms."""
    return [finding for finding in card.findings if finding.is_raised]


def with_status(card: Scorecard, status: Status) -> list[Finding]:
    return [finding for finding in card.findings if finding.status == status]


def consequences(finding: Finding, card: Scorecard) -> list[tuple[str, str]]:
    """What follows from a finding, each part with its title."""
    everything = len(card.metrics) > 1 and {info.name for info in card.metrics} <= set(finding.spoils)
    spoiled = "Every result" if everything else f"The results for {wording.listed(finding.spoils)}"
    whose = f" in {finding.variant}" if finding.variant and len(card.verdicts) > 1 else ""
    parts = {
        "Hurts": finding.harmed and f"{wording.listed(f'{each.name} = {each.value}' for each in finding.harmed)}.",
        "Spoils": finding.spoils and f"{spoiled}{whose}.",
        "Withholds": finding.withholds and f"The results by {wording.listed(finding.withholds)}.",
        "What to do": finding.remedy,
    }
    return [(title, sentence) for title, sentence in parts.items() if sentence]


def is_trusted(card: Scorecard, metric: str, variant: str) -> bool:
    return not (card.blocked or any(metric in each.spoils and each.concerns(variant) for each in card.findings))


def tally(findings: Iterable[Finding]) -> str:
    """`1 warning, 4 passed`."""
    counts = Counter(finding.status for finding in findings)
    words = {
        "block": f"{counts['block']:,} failed",
        "warn": wording.counted(counts["warn"], "warning"),
        "pass": f"{counts['pass']:,} passed",
        "skipped": f"{counts['skipped']:,} skipped",
    }
    return ", ".join(text for status, text in words.items() if status in counts) or "no checks ran"


def arm_name(variant: str, card: Scorecard) -> str:
    return f"{variant} (control)" if variant == card.control and variant.lower() != "control" else variant


def period_text(period: Period) -> str:
    days = (period.cutoff - period.start).total_seconds() / 86_400
    hours = days * 24
    length = f"{round(days, 1):g} day" if days >= 1 else f"{round(hours, 1):g} hour"
    length = length if hours >= 1 else f"{math.ceil(hours * 60)} minute"
    plural = "" if length.startswith("1 ") else "s"
    zone = period.cutoff.tzname()
    return f"{_moment(period.start)} to {_moment(period.cutoff)}{f' {zone}' if zone else ''} ({length}{plural})"


def input_text(source: Input) -> str:
    used = f"{source.used:,} of {wording.counted(source.rows, 'row')} used"
    left_out = ", ".join(f"{reason} ({rows:,})" for reason, rows in source.left_out.items() if rows)
    return f"{used}. Left out: {left_out}." if left_out else f"{used}."


def printable(text: str) -> str:
    """Spell out the characters that could drive a terminal or disguise the text around them."""
    return _UNPRINTABLE.sub(lambda match: ascii(match.group())[1:-1], text)


def _view(info: MetricInfo, results: list[Result], trusted: bool, today: float | None) -> MetricView:
    totals = [figures.line(result, info, trusted=trusted) for result in results if result.segment is None]
    return MetricView(info, trusted, totals, [result for result in results if result.segment], today)


def _moment(time: datetime) -> str:
    clock = f" {time:%H:%M}" if time.hour or time.minute else ""
    return f"{time.day} {time:%b %Y}{clock}"
