"""The verdict on one treatment: the first rule that applies."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass

from twyman.analysis.reading import Reading
from twyman.scorecard import DECISION_ROLES, Finding, MetricInfo, Result, Verdict
from twyman.spec.experiment import Questions
from twyman.wording import listed, p_clause, setting


@dataclass(frozen=True)
class Case:
    """All that bears on one treatment."""

    questions: Questions
    findings: Sequence[Finding]
    metrics: Mapping[str, MetricInfo]
    totals: Mapping[str, Result]  # by metric
    oec_hint: str  # how the user names an OEC
    waiting: str | None = None  # while the plan has not run out, what is still to come
    barred: str | None = None  # why there can be no win, whatever the data show
    reversed_metrics: tuple[str, ...] = ()  # those on which the data since a frozen verdict disagree with it
    ordinary_p: Mapping[str, float] | None = None  # by OEC, where an estimate's own p-value is a sequential one

    def readings(self, *roles: str) -> list[Reading]:
        chosen = [row for row in self.totals.values() if row.role in roles]
        return [Reading(self.metrics[row.metric], row.estimate) for row in chosen if row.estimate]

    def unmeasured(self, *roles: str) -> list[str]:
        chosen = [row for row in self.totals.values() if row.role in roles and row.estimate is None]
        return [f"There is no estimate for {row.metric}. {row.unavailable}" for row in chosen]

    @property
    def wins(self) -> list[Reading]:
        won = [each for each in self.readings("oec") if each.wins and not self.barred]
        return sorted(won, key=self.p_value)

    def p_value(self, win: Reading) -> float:
        return win.estimate.adjusted_p_value if self.ordinary_p is None else self.ordinary_p[win.metric.name]

    def is_clear(self, win: Reading) -> bool:
        return self.p_value(win) <= self.questions.ship_p

    @property
    def guardrails(self) -> list[Reading]:
        """An OEC may be a guardrail too."""
        decisive = self.readings(*DECISION_ROLES)
        return [each for each in decisive if each.metric.role == "guardrail" or each.metric.tolerance is not None]

    @property
    def uncleared(self) -> list[Reading]:
        return [each for each in self.guardrails if each.metric.tolerance is not None and not each.is_within_tolerance]

    @property
    def is_safe(self) -> bool:
        # A guardrail that could not be measured has not passed.
        blank = [row for row in self.totals.values() if row.estimate is None]
        return not self.uncleared and not any(
            row.role == "guardrail" or self.metrics[row.metric].tolerance is not None for row in blank
        )


def decide(case: Case) -> Verdict:
    found = next(verdict for rule in _RULES if (verdict := rule(case)))
    if not case.reversed_metrics or found.verdict == "invalid":
        return found
    caution = f"But the data since then point the other way on {listed(case.reversed_metrics)}: look before you act."
    return Verdict(found.verdict, _sentences(found.reason, caution))


def _invalid(case: Case) -> Verdict | None:
    if not (blocks := [finding.check for finding in case.findings if finding.status == "block"]):
        return None
    failed = f"{listed(blocks)} check{'s' * (len(blocks) > 1)} failed"
    return Verdict("invalid", f"The data cannot be trusted: the {failed}. Fix the cause before you read any result.")


def _abort(case: Case) -> Verdict | None:
    if not (harmed := [each for each in case.readings(*DECISION_ROLES) if each.is_harmed]):
        return None
    changes = listed(each.change() for each in harmed)
    return Verdict("abort", f"Do not ship. The treatment showed harm{harmed[0].when()}: {changes}.")


def _undecided(case: Case) -> Verdict | None:
    if case.questions.oec:
        return None
    return Verdict("undecided", f"No metric was named to decide by. Choose it before you look, with {case.oec_hint}.")


def _ship(case: Case) -> Verdict | None:
    if not (case.wins and case.is_safe and case.is_clear(case.wins[0])):
        return None
    opening = f"A clear win{case.wins[0].when()}: {listed(each.change() for each in case.wins)}."
    return Verdict("ship", _sentences(opening, *case.wins[0].expectation(), *_safety(case)))


def _replicate(case: Case) -> Verdict | None:
    if not (case.wins and case.is_safe) or case.waiting:
        return None
    best = case.wins[0]
    return Verdict(
        "replicate",
        _sentences(
            f"A borderline win: {best.change()}, with {p_clause(case.p_value(best))} where shipping needs "
            f"{case.questions.ship_p:g}. Such wins often vanish, so run the experiment again on fresh units.",
            *_safety(case),
        ),
    )


def _continue(case: Case) -> Verdict | None:
    if not case.waiting:
        return None
    opening = "Nothing is settled yet."
    if case.wins and not case.questions.blind:
        lead = case.wins[0]
        doubt = "the guardrails have not all passed" if case.is_clear(lead) else "not by enough to stop early"
        opening = f"{lead.metric.name} is ahead, but {doubt}."
    return Verdict("continue", _sentences(opening, case.waiting, *filter(None, [case.barred])))


def _flat(case: Case) -> Verdict | None:
    mde, oecs = case.questions.mde, case.readings("oec")
    if mde is None or case.unmeasured("oec") or not all(each.excludes_gain(mde) for each in oecs):
        return None
    ruled_out = (f"{each.ruled_out()}." for each in oecs)
    return Verdict("flat", _sentences(f"Any gain is smaller than the {setting(mde)} that is worth having.", *ruled_out))


def _inconclusive(case: Case) -> Verdict:
    if case.wins:
        opening = [f"There is a win: {case.wins[0].change()}. But the guardrails have not all passed."]
        doubts = [
            f"{each.possible_harm()}." + _more_units(case, each, each.metric.tolerance) for each in case.uncleared
        ]
        doubts = [f"The guardrail {doubt}" for doubt in doubts]
    elif case.barred:
        opening, doubts = [case.barred], [f"{each.ruled_out()}." for each in case.readings("oec")]
    elif oecs := case.readings("oec"):
        opening = ["The data show neither a win nor harm, which leaves the effect open."]
        doubts = [_left_open(each) + _more_units(case, each, case.questions.mde) for each in oecs]
    else:
        opening, doubts = ["The effect could not be tested."], []
    return Verdict("inconclusive", _sentences(*opening, *doubts, *case.unmeasured(*DECISION_ROLES)))


def _left_open(reading: Reading) -> str:
    low, high = reading.estimate.interval
    if reading.estimate.significant or low <= 0 <= high:
        return f"{reading.ruled_out()}."
    return f"Taken alone, {reading.change()}, but among this many tests that may be chance."


def _more_units(case: Case, reading: Reading, size: float | None) -> str:
    factor = reading.units_to_detect(size, case.questions) if size else None
    if size is None or factor is None:
        return " Four times the units would halve that range."
    if factor < 1.2:
        return " A second, larger experiment would settle it."
    return f" Settling a change of {setting(size)} takes about {factor:,.{1 if factor < 10 else 0}f} times the units."


def _safety(case: Case) -> list[str]:
    cleared = [
        f"{each.metric.name} is within its {setting(each.metric.tolerance)} tolerance"
        if each.metric.tolerance is not None
        else each.possible_harm()
        for each in case.guardrails
    ]
    return [f"Of the guardrails, {listed(cleared)}."] if cleared else []


def _sentences(*sentences: str) -> str:
    return " ".join(sentences)


_RULES: tuple[Callable[[Case], Verdict | None], ...] = (
    _invalid, _abort, _undecided, _ship, _replicate, _continue, _flat, _inconclusive,
)  # fmt: skip
