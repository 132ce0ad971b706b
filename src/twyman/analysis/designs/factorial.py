"""What the analysis does for factorial."""

from twyman.analysis.study import Study


def adapted(study: Study) -> Study:
    return study
