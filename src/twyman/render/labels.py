"""The fixed words of a scorecard: headings, names and notices."""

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

# An interval that is not from one fixed look: its heading, and what it is valid for.
BASES: dict[Basis, Term] = {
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
    name = "{} interval" if not bases or bases[0] == "fixed" else BASES[bases[0]].name
    return name.format(wording.setting(method.confidence)) + ("*" if bases[1:] else "")


def basis_name(method: Method, basis: Basis) -> str:
    return interval_name(method, [basis]).removesuffix(" interval") + " interval"


def basis_sentences(bases: Sequence[Basis]) -> list[str]:
    sentences = [term.meaning for basis, term in BASES.items() if basis in bases]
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
