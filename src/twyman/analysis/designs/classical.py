"""What the analysis does for classical."""

from twyman.analysis.study import Study


def adapted(study: Study) -> Study:
    return study
