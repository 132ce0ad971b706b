"""The fixed words of a scorecard: headings, and a sentence for each statistical term."""

from typing import NamedTuple

from twyman import wording
from twyman.scorecard import Decision, Finding, Method, Role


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

WITHHELD = "The results are withheld, because a failed check makes them untrustworthy. --reveal shows them anyway."
REVEALED = "These results are untrustworthy: a check failed. Use them to find the fault, not to decide."

# Any other check is named by its own key.
_CHECKS = {
    "srm": "Sample ratio",
    "srm_segment": "Sample ratio by segment",
    "metric_srm": "Sample ratio by metric",
    "multiple_variants": "Variant overlap",
    "unknown_variant": "Known variants",
    "unmatched_ids": "Matching ids",
    "bad_rows": "Readable rows",
}


def check_name(finding: Finding) -> str:
    name = _CHECKS.get(finding.check) or finding.check.replace("_", " ").capitalize()
    return f"{name} ({finding.metric})" if finding.metric else name


def interval_name(method: Method) -> str:
    return f"{wording.setting(method.confidence)} interval"


def method_sentence(method: Method) -> str:
    return (
        f"Tests are {'two' if method.sides == 2 else 'one'}-sided at {wording.setting(method.alpha)}, with the "
        f"{method.correction.capitalize()} correction for decision metrics and Benjamini-Hochberg for the rest."
    )


def glossary(method: Method) -> dict[str, Term]:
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
        "tolerance": Term("Tolerance", "The harm that a guardrail may do. It is the dashed mark on the plot."),
        "units": Term("Units", "The things that are counted and compared, usually users."),
        "pending": Term("Pending", "Units left out of a metric because their window is still open."),
        "segment": Term(
            "Segments",
            "Groups fixed before the treatment could act. They differ by chance too, so treat one that stands "
            "out as a lead for another experiment.",
        ),
    }
