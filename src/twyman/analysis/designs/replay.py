"""What the analysis does for replay."""

from twyman.analysis.study import Study


def adapted(study: Study) -> Study:
    return study
