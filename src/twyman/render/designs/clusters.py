"""What randomising clusters cost, and the two halves of a test for interference."""

from twyman.render.exhibit import Exhibit, Grid
from twyman.scorecard import Scorecard
from twyman.wording import counted, listed

_MEANING = (
    "Units of one cluster are alike, so they say less than as many strangers. The ICC is their correlation, and the "
    "design effect is how many times the variance grows by it. The intervals allow for this."
)
_FEW = 10  # in an arm


def exhibits(card: Scorecard) -> list[Exhibit]:
    if (found := card.clusters) is None:
        return []
    arms = (
        f"{arm} has {counted(count, 'cluster')} with {counted(found.units[arm], 'unit')}"
        for arm, count in found.clusters.items()
    )
    sentences = [f"By {found.by}, {listed(arms)}."]
    if min(found.clusters.values()) < _FEW:
        sentences.append(
            "With so few clusters the ICC is rough, and more clusters would help far more than more units."
        )
    rows = [
        (each.metric, f"{each.icc:.4f}", f"{each.design_effect:,.2f}", f"{each.effective_units:,.0f}")
        for each in found.metrics
    ]
    grids = (
        [Grid("The cost of clustering", ("metric", "ICC", "design effect", "effective units"), rows)] if rows else []
    )
    # A finding that is raised draws its own chart.
    charts = [
        each.chart for each in card.findings if each.check == "interference" and each.chart and not each.is_raised
    ]
    return [Exhibit("Clusters", _MEANING, sentences, grids, charts)]
