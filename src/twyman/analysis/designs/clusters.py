"""What the analysis does for clusters."""

from twyman.analysis.study import Study


def adapted(study: Study) -> Study:
    return study
