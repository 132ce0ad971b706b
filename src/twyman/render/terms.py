"""A scorecard's glossary: a sentence for each statistical term."""

from twyman import wording
from twyman.render.labels import BASES, LOOK_TERMS, SPOILED, Term, basis_name, interval_name
from twyman.scorecard import Method, Scorecard

_INTERVAL_WITH_LOOKS = (
    "The changes that fit the data. The heading names the kind, and a starred row is an exception. A plain "
    "interval is valid for one look only."
)
_P_WITH_LOOKS = (
    "Beside an interval that is not plain, it allows for the looks. Raw figures have none, as it would mislead."
)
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


def glossary(card: Scorecard) -> dict[str, Term]:
    """Only the groups of terms that this scorecard uses."""
    estimates = [result.estimate for result in card.results if result.estimate]
    bases = {estimate.basis for estimate in estimates}
    terms = _common_terms(card.method)
    if bases - {"fixed"}:
        terms["interval"] = Term("Interval", _INTERVAL_WITH_LOOKS)
        terms["p"] = Term("p-value", " ".join([terms["p"].meaning, _P_WITH_LOOKS]))
        terms |= {key: Term(basis_name(card.method, key), BASES[key].meaning) for key in BASES if key in bases}
    if any(result.spoiled_by for result in card.results):
        terms["spoiled"] = SPOILED
    if card.trails:
        terms |= LOOK_TERMS
    if any(estimate.expected_lift is not None for estimate in estimates):
        terms |= _OUTLOOK_TERMS
    return terms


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
