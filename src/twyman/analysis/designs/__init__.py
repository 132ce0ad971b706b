"""Fits a study to what was randomised. Each module's `adapted` takes a study and returns one."""

from collections.abc import Callable
from importlib import import_module

from twyman.analysis.study import Study


def _kind(study: Study) -> str | None:
    return getattr(getattr(study.questions, "design", None), "kind", None)


# A module is imported only for a study that needs it.
_ADAPTERS: dict[str, Callable[[Study], object]] = {
    "factorial": lambda study: _kind(study) in ("factorial", "surface"),
    "bandit": lambda study: _kind(study) == "bandit",
    "clusters": lambda study: study.lab and study.lab.enrolment.clustered,
    "replay": lambda study: _kind(study) in ("pairs", "switchback"),
    "classical": lambda study: study.questions.permute or study.questions.omnibus,
}


def adapted(study: Study) -> Study:
    for name, applies in _ADAPTERS.items():
        if applies(study):
            study = import_module(f"{__name__}.{name}").adapted(study)
    return study
