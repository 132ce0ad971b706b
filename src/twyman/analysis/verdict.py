"""The verdict on one treatment: the first rule that applies."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace

from twyman.analysis.reading import Reading
from twyman.scorecard import DECISION_ROLES, Finding, MetricInfo, Result, Verdict
from twyman.spec.conduct import Policy
from twyman.spec.experiment import Questions
from twyman.wording import listed, p_clause, setting


@dataclass(frozen=True)
class Case:
    """All that bears on one treatment."""

    questions: Questions
    findings: Sequence[Finding]  # those that concern it
    metrics: Mapping[str, MetricInfo]
    totals: Mapping[str, Result]  # by metric
    oec_hint: str  # how the user names an OEC
    waiting: str | None = None  # while the plan has not run out, what is still to come
    barred: str | None = None  # why there can be no win, whatever the data show
    reversed_metrics: tuple[str, ...] = ()  # those on which the data since a frozen verdict disagree with it
    ordinary_p: Mapping[str, float] | None = None  # by OEC, where an estimate's own p-value is a sequential one
    needs_exclusions: bool = False  # it would not ship on all the data
    stark: Mapping[str, str] = field(default_factory=dict)  # harm in words, by metric that has no estimate
    unproven: tuple[str, ...] = ()  # the metrics whose harm could be an accident of looking early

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

    def spoilers(self, reading: Reading) -> list[str]:
        return list(dict.fromkeys(each.check for each in self.findings if reading.metric.name in each.spoils))

    @property
    def sound_wins(self) -> list[Reading]:
        return [each for each in self.wins if not self.spoilers(each)]

    def is_believable(self, win: Reading) -> bool:
        return not any(
            (each.check, each.status, each.metric) == ("twyman", "warn", win.metric.name) for each in self.findings
        )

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


@dataclass(frozen=True, slots=True)
class StarkAbort(Verdict):
    """One that rests on the exact test, which no estimate in the scorecard shows."""

    harms: dict[str, str]  # in words, by metric


def decide(case: Case) -> Verdict:
    found = next(verdict for rule in _RULES if (verdict := rule(case)))
    if not case.reversed_metrics or found.verdict == "invalid":
        return found
    caution = f"But the data since then point the other way on {listed(case.reversed_metrics)}: look before you act."
    return replace(found, reason=_sentences(found.reason, caution))


def _invalid(case: Case) -> Verdict | None:
    if not (blocks := [finding.check for finding in case.findings if finding.status == "block"]):
        return None
    failed = f"{listed(blocks)} check{'s' * (len(blocks) > 1)} failed"
    return Verdict("invalid", f"The data cannot be trusted: the {failed}. Fix the cause before you read any result.")


def _abort(case: Case) -> Verdict | None:
    harmed = [
        each for each in case.readings(*DECISION_ROLES) if each.is_harmed and each.metric.name not in case.unproven
    ]
    if not (changes := [*(each.change() for each in harmed), *case.stark.values()]):
        return None
    opening = f"Do not ship. The treatment showed harm{harmed[0].when() if harmed else ''}: {listed(changes)}."
    reason = _sentences(opening, *_cautions(case, harmed))
    return StarkAbort("abort", reason, dict(case.stark)) if case.stark else Verdict("abort", reason)


def _rolled_out(case: Case) -> Verdict | None:
    """A safe rollout has nothing to win. It ships once every tolerated harm is ruled out."""
    if not (isinstance(case.questions, Policy) and case.questions.rollout):
        return None
    held = [each for each in case.guardrails if each.metric.tolerance is not None]
    cautions = _cautions(case, case.guardrails)
    if held and case.is_safe and not (case.barred or cautions or case.needs_exclusions):
        return Verdict("ship", _sentences(f"The rollout is safe{held[0].when()}.", *_hurt(case), *_safety(case)))
    if case.waiting:
        return Verdict("continue", _sentences("It has not yet been shown to be safe.", case.waiting))
    doubts = [f"{each.possible_harm()}." + _more_units(case, each, each.metric.tolerance) for each in case.uncleared]
    doubts += [*case.unmeasured("guardrail"), *cautions, *filter(None, [case.barred])]
    return Verdict("inconclusive", _sentences("It showed no harm, but has not been shown to be safe.", *doubts))


def _undecided(case: Case) -> Verdict | None:
    if case.questions.oec:
        return None
    return Verdict("undecided", f"No metric was named to decide by. Choose it before you look, with {case.oec_hint}.")


def _ship(case: Case) -> Verdict | None:
    won = [each for each in case.sound_wins if case.is_believable(each)]
    if not (won and case.is_safe and case.is_clear(won[0])) or case.needs_exclusions:
        return None
    opening = f"A clear win{won[0].when()}: {listed(each.change() for each in won)}."
    return Verdict("ship", _sentences(opening, *won[0].expectation(), *_hurt(case), *_safety(case)))


def _replicate(case: Case) -> Verdict | None:
    if not (case.sound_wins and case.is_safe):
        return None
    best = case.sound_wins[0]
    if case.waiting and not case.is_clear(best):
        return None
    if not case.is_believable(best):
        doubt = f"A win too large to believe: {best.change()}. Rule out a fault in the logging, then"
    elif case.is_clear(best):
        doubt = f"A win that needs its exclusions: {best.change()}. They may have been chosen to suit the data, so"
    else:
        doubt = (
            f"A borderline win: {best.change()}, with {p_clause(case.p_value(best))} where shipping needs "
            f"{case.questions.ship_p:g}. Such wins often vanish, so"
        )
    again = f"{doubt} run the experiment again on fresh units."
    return Verdict("replicate", _sentences(again, *_hurt(case), *_safety(case)))


def _continue(case: Case) -> Verdict | None:
    if not case.waiting:
        return None
    opening = "Nothing is settled yet."
    if worse := [each.metric.name for each in case.readings(*DECISION_ROLES) if each.is_harmed]:
        opening = f"It is behind on {listed(worse)}, but not by enough to stop early."
    elif case.wins and not case.sound_wins:
        opening = _spoiled(case, case.wins[0])
    elif case.wins and not case.questions.blind:
        lead = case.sound_wins[0]
        doubt = "the guardrails have not all passed" if case.is_clear(lead) else "not by enough to stop early"
        opening = f"{lead.metric.name} is ahead, but {doubt}."
    return Verdict("continue", _sentences(opening, case.waiting, *filter(None, [case.barred])))


def _flat(case: Case) -> Verdict | None:
    mde, oecs = case.questions.mde, case.readings("oec")
    if mde is None or case.unmeasured("oec") or not all(each.excludes_gain(mde) for each in oecs):
        return None
    ruled_out = (f"{each.ruled_out()}." for each in oecs)
    opening = f"Any gain is smaller than the {setting(mde)} that is worth having."
    return Verdict("flat", _sentences(opening, *ruled_out, *_cautions(case, oecs)))


def _inconclusive(case: Case) -> Verdict:
    if case.wins and not case.sound_wins:
        opening, doubts = [_spoiled(case, case.wins[0])], ["Deal with that finding, then analyse or run it again."]
    elif case.wins:
        opening = [f"There is a win: {case.sound_wins[0].change()}. But the guardrails have not all passed."]
        doubts = [
            f"{each.possible_harm()}." + _more_units(case, each, each.metric.tolerance) for each in case.uncleared
        ]
        doubts = [f"The guardrail {doubt}" for doubt in doubts]
    elif case.barred:
        opening, doubts = [case.barred], [f"{each.ruled_out()}." for each in case.readings("oec")]
    elif oecs := case.readings("oec"):
        opening = ["The data show neither a win nor harm, which leaves the effect open."]
        doubts = [_left_open(each) + _more_units(case, each, case.questions.mde) for each in oecs]
        doubts += _cautions(case, oecs)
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
    return [f"Of the guardrails, {listed(cleared)}.", *_cautions(case, case.guardrails)] if cleared else []


def _spoiled(case: Case, win: Reading) -> str:
    return f"It looks like a win: {win.change()}. But {_checks(case.spoilers(win))} shows that it cannot be trusted."


def _cautions(case: Case, readings: Sequence[Reading]) -> list[str]:
    spoiled = [each for each in readings if case.spoilers(each)]
    checks = list(dict.fromkeys(name for each in spoiled for name in case.spoilers(each)))
    names = listed(each.metric.name for each in spoiled)
    return [f"But {_checks(checks)} casts doubt on {names}: read that first."] if spoiled else []


def _checks(names: Sequence[str]) -> str:
    return f"the {names[0]} check" + (f", with {listed(names[1:])}," if names[1:] else "")


def _hurt(case: Case) -> list[str]:
    segments = dict.fromkeys(f"{each.name} = {each.value}" for finding in case.findings for each in finding.harmed)
    return [f"But it hurts {listed(segments)}: fix that, or leave those units out of the launch."] if segments else []


def _sentences(*sentences: str) -> str:
    return " ".join(sentences)


_RULES: tuple[Callable[[Case], Verdict | None], ...] = (
    _invalid, _abort, _rolled_out, _undecided, _ship, _replicate, _continue, _flat, _inconclusive,
)  # fmt: skip
