"""A study with the priors that its history gives."""

from dataclasses import replace

from twyman.analysis.history.archive import Archive
from twyman.analysis.study import Study
from twyman.stats.shrinkage import FEWEST_EXPERIMENTS
from twyman.wording import listed


def with_priors(study: Study, archive: Archive) -> Study:
    """An experiment never shapes its own prior, though its earlier reports are often in the history."""
    census = study.evidence.census
    # Two experiments often have the same few clusters, so those counts do not identify one.
    units = {} if study.evidence.is_clustered else dict(zip(census.arms, map(int, census.counts.sum(0)), strict=True))
    priors = archive.without(study.name, units).priors(metric.name for metric in study.metrics)
    notes = list(study.notes)
    if lacking := [metric.name for metric in study.metrics if metric.role == "oec" and metric.name not in priors]:
        notes.append(
            f"The history has fewer than {FEWEST_EXPERIMENTS} other experiments that count for {listed(lacking)}, "
            "so it does not shape the expected lift there."
        )
    return replace(study, priors=priors, notes=notes)
