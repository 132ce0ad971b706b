"""The fixed words of a scorecard: headings, and a sentence for each statistical term."""

from collections.abc import Sequence
from typing import NamedTuple

from twyman import wording
from twyman.scorecard import Basis, Decision, Finding, Method, Role, Scorecard


class Term(NamedTuple):
    name: str
    meaning: str


VERDICTS: dict[Decision, str] = {
    "invalid": "Invalid",
    "abort": "Abort",
    "undecided": "Undecided",
    "ship": "Ship",
    "replicate": "Replicate",
    "continue": "Continue",
    "flat": "Flat",
    "inconclusive": "Inconclusive",
}

# In the order of display.
ROLES: dict[Role, Term] = {
    "oec": Term("OEC", "The overall evaluation criterion: what the experiment is meant to improve."),
    "guardrail": Term("Guardrails", "What the experiment must not harm."),
    "quality": Term("Data quality", "The treatment should not move these."),
    "diagnostic": Term("Diagnostics", "They help to explain the result, and do not decide it."),
}

LOOKS = Term("Looks", "Each decision metric's z-score against its boundaries. Above zero is better.")
FUNNELS = Term(
    "Funnels",
    "Reached is a share of all units. Continued is a share of those at the step before, who can be different people "
    "in each variant.",
)
EXCLUSIONS = Term("Exclusions", "The spec leaves these out. Every check and result is for the rest.")
DILUTED = Term("Among everyone", "The results are for the units that reached the change. This is the effect on all.")
REPLICATION = Term("Replication", "Beside the original. The verdict rests on this experiment alone.")

# An interval that is not from one fixed look: its heading, and what it is valid for.
_BASES: dict[Basis, Term] = {
    "repeated": Term("{} repeated", "A repeated interval is widened so that it holds at every daily look together."),
    "sequence": Term("{} any-time", "An any-time interval (a confidence sequence) holds however often you look."),
    "monitoring": Term(
        "monitoring", "A monitoring interval is the harm alarm's: very wide, valid at any moment, and never a win."
    ),
}

WITHHELD = "The results are withheld, because a failed check makes them untrustworthy."
REVEALED = "These results are untrustworthy: a check failed. Use them to find the fault, not to decide."

# A stored report may hold a check that is not here, which is then named by its key.
CHECKS = {
    "srm": "Sample ratio",
    "srm_segment": "Sample ratio by segment",
    "metric_srm": "Sample ratio by metric",
    "multiple_variants": "Variant overlap",
    "unknown_variant": "Known variants",
    "unmatched_ids": "Matching ids",
    "bad_rows": "Readable rows",
    "borderline": "Borderline win",
    "early_stop": "Early stop",
    "bots": "Bots",
    "pre_period": "Balance before the start",
    "identity": "People in several variants",
    "segment_shift": "Shifting segment",
    "telemetry_loss": "Lost events",
    "reconciliation": "System of record",
    "data_quality": "Data quality",
    "trigger": "Trigger",
    "twyman": "Too large to believe",
    "ratio_denominator": "Moving denominator",
    "outliers": "Outliers",
    "slowdown": "Slowdown",
    "interaction": "Concurrent experiments",
    "interference": "Network effects",
    "novelty": "Novelty",
    "funnel": "Funnel",
    "cannibalisation": "Cannibalisation",
    "heterogeneity": "Segments that differ",
    "weekday": "Days of the week",
    "underpowered": "Power",
}


def check_label(check: str) -> str:
    return CHECKS.get(check) or check.replace("_", " ").capitalize()


def check_name(finding: Finding) -> str:
    name = check_label(finding.check)
    return f"{name} ({finding.metric})" if finding.metric else name


def interval_name(method: Method, bases: Sequence[Basis] = ()) -> str:
    """The heading over intervals of these kinds. It names the first, with a star that leads to the exceptions."""
    name = "{} interval" if not bases or bases[0] == "fixed" else _BASES[bases[0]].name
    return name.format(wording.setting(method.confidence)) + ("*" if bases[1:] else "")


def basis_name(method: Method, basis: Basis) -> str:
    return interval_name(method, [basis]).removesuffix(" interval") + " interval"


def basis_sentences(bases: Sequence[Basis]) -> list[str]:
    sentences = [term.meaning for basis, term in _BASES.items() if basis in bases]
    return [*sentences, "The p-value beside it allows for the looks, so raw figures have none."] if sentences else []


def blinded_sentence(treatments: Sequence[str]) -> str:
    return (
        f"The plan is blind: the results of {wording.listed(treatments)} are hidden until there is a verdict. "
        "The health checks and the harm alarm still run."
    )


def withheld_sentence(card: Scorecard) -> str:
    names = wording.listed(dict.fromkeys(name for each in card.findings for name in each.withholds))
    return f"The results by {names} are withheld: a warning under Health says why." if names and card.results else ""


def method_sentence(method: Method) -> str:
    return (
        f"Tests are {'two' if method.sides == 2 else 'one'}-sided at {wording.setting(method.alpha)}, with the "
        f"{method.correction.capitalize()} correction for decision metrics and Benjamini-Hochberg for the rest."
    )


def glossary(card: Scorecard) -> dict[str, Term]:
    """Only the groups of terms that this scorecard uses."""
    estimates = [result.estimate for result in card.results if result.estimate]
    bases = {estimate.basis for estimate in estimates}
    terms = _common_terms(card.method)
    if bases - {"fixed"}:
        terms["interval"] = Term("Interval", _INTERVAL_WITH_LOOKS)
        terms["p"] = Term("p-value", " ".join([terms["p"].meaning, _P_WITH_LOOKS]))
        terms |= {key: Term(basis_name(card.method, key), _BASES[key].meaning) for key in _BASES if key in bases}
    if any(result.spoiled_by for result in card.results):
        terms["spoiled"] = SPOILED
    if card.trails:
        terms |= LOOK_TERMS
    if any(estimate.expected_lift is not None for estimate in estimates):
        terms |= _OUTLOOK_TERMS
    return terms


_INTERVAL_WITH_LOOKS = (
    "The changes that fit the data. The heading names the kind, and a starred row is an exception. A plain "
    "interval is valid for one look only."
)
_P_WITH_LOOKS = (
    "Beside an interval that is not plain, it allows for the looks. Raw figures have none, as it would mislead."
)
SPOILED = Term("Spoiled", "A spoiled result cannot be trusted, whatever its p-value: a warning under Health says why.")
LOOK_TERMS = {
    "path": Term("z-score", "The change at one look in standard errors, signed so that above zero is better."),
    "win": Term("Win boundary", "An OEC at or above it has won. It is high at first, and absent before a win counts."),
    "harm": Term("Harm boundary", "A decision metric at or below it is harmed. It applies from the first minute."),
    "futile": Term(
        "Futility boundary",
        "Below it, a win by the planned end is unlikely. It is advice, and a small change may remain.",
    ),
}
_OUTLOOK_TERMS = {
    "expected": Term(
        "Expected after launch",
        "The lift, shrunk towards zero. Results that look good were partly lucky, so plan on this figure.",
    ),
    "chance": Term("Chance of beating control", "Under the prior, the chance that the true change is for the better."),
    "loss": Term("Expected loss", "Under the prior, the average harm from shipping, counting any gain as no harm."),
    "false_win": Term(
        "Chance that the win is not real", "How likely a significant win is to be false, given the prior."
    ),
    "prior": Term(
        "Prior",
        "How large true lifts tend to be: from past experiments where there are enough, or else a default. "
        "It never changes a verdict.",
    ),
}


def _common_terms(method: Method) -> dict[str, Term]:
    return {
        "lift": Term(
            "Lift",
            "The change as a share of the control. Where the control is not clearly above zero, the plain "
            "difference stands in its place.",
        ),
        "interval": Term(
            interval_name(method),
            f"The changes that fit the data. Intervals built this way hold the true change in "
            f"{wording.setting(method.confidence)} of experiments.",
        ),
        "p": Term("p-value", "How often chance alone would give a result this extreme if the treatment did nothing."),
        "adjusted": Term("Corrected p-value", "The p-value, raised to allow for how many results were tested."),
        "significant": Term(
            "Better, worse",
            "The result is significant: it stands out from chance even after the correction. An unmarked "
            "result may still be a real change, of any size within its interval.",
        ),
        "estimate": Term(
            "Estimate", "The figure that the verdict uses, after any cap and adjustment and a correction for skew."
        ),
        "raw": Term("Raw", "The figure that anyone gets by hand, with no cap and no adjustment."),
        "se": Term("Standard error", "How much the difference would typically vary between reruns of the experiment."),
        "cap": Term("Cap", "One ceiling for every variant, so that a few extreme units cannot decide the result."),
        "variance": Term(
            "Variance removed", "The share of the noise explained by what was known about units before the experiment."
        ),
        "saved": Term("Units saved", "How many more units the same precision would take without the adjustment."),
        "tolerance": Term("Tolerance", "The harm that a guardrail may do. It is the dashed mark on the plot."),
        "units": Term("Units", "The things that are counted and compared, usually users."),
        "pending": Term("Pending", "Units left out of a metric because their window is still open."),
        "segment": Term(
            "Segments",
            "Groups fixed before the treatment could act. They differ by chance too, so treat one that stands "
            "out as a lead for another experiment.",
        ),
    }
