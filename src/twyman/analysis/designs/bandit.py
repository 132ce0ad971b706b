"""What the analysis does for bandit."""

from twyman.analysis.study import Study


def adapted(study: Study) -> Study:
    return study
