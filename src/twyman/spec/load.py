"""From a `twyman.yaml`, or a mapping of the same shape, to a validated `Spec`."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from pydantic import ValidationError

from twyman.errors import InputError, suggest
from twyman.spec import filling, serving_rules
from twyman.spec.document import MAX_BYTES, line_of, parse
from twyman.spec.experiment import Experiment
from twyman.spec.explain import explain
from twyman.spec.problem import KeyPath, Problem, SpecError, refusal
from twyman.spec.project import Project
from twyman.spec.templates import Templates
from twyman.spec.validate import cross_check
from twyman.spec.values import lowered

EXTENSION_PREFIX = "x-"  # of top-level keys that are the user's own, such as a place for anchors


@dataclass(frozen=True)
class Spec:
    project: Project
    folder: Path  # what its paths are relative to
    label: str  # what messages call it
    document: object = field(default=None, repr=False, compare=False)  # as it was written, for the lines

    def error(self, key_path: KeyPath, message: str) -> InputError:
        """An error that names the file, the line and the key."""
        return located(self.label, self.document, [Problem(key_path, message)])

    def experiment(self, key: str | None) -> tuple[str, Experiment]:
        """The experiment with this key, or the only one."""
        experiments = self.project.experiments
        if not experiments:
            raise self.error(("experiments",), "this is missing. Declare an experiment, with `variants` and `control`.")
        if key is None and len(experiments) == 1:
            [key] = experiments
        if key is None:
            choices = suggest("", experiments)
            raise InputError(f"{self.label} has {len(experiments)} experiments: name one with --experiment. {choices}")
        if key not in experiments:
            raise InputError(f"--experiment: {self.label} has no experiment '{key}'. {suggest(key, experiments)}")
        return key, experiments[key]


def load(path: Path) -> Spec:
    return validated(parse(read_bytes(path), str(path)), path.parent, str(path))


def from_mapping(data: Mapping[str, Any], folder: Path = Path()) -> Spec:
    return validated(data, folder, "spec")


def read_bytes(path: Path) -> bytes:
    try:
        with path.open("rb") as file:
            return file.read(MAX_BYTES + 1)
    except OSError as error:
        raise InputError(
            f"{path}: cannot be read ({error.strerror}). Check the path, or write a first spec with `twyman init`."
        ) from None


def validated(document: object, folder: Path, label: str) -> Spec:
    if not isinstance(document, Mapping):
        cause = "this is empty" if document is None else "this is not a spec"
        raise InputError(
            f"{label}: {cause}. A spec has the keys `exposures`, `sources`, `metrics` and `experiments`; "
            "`twyman init` writes a first one."
        )
    tidy = _tidied(document)
    try:
        Templates.model_validate({"templates": tidy.get("templates", {})})
        if problems := list(filling.problems(tidy)):
            raise located(label, document, problems)
        project = Project.model_validate(filling.with_templates(tidy))
    except ValidationError as error:
        raise located(label, document, explain(error)) from None
    if problems := [*cross_check(project), *serving_rules.problems(project)]:
        raise located(label, document, [filling.traced(tidy, each) for each in problems])
    return Spec(project, folder, label, document)


def _tidied(document: Mapping[str, Any]) -> dict[str, Any]:
    """Without the user's own keys, and without sections whose entries are all commented out."""
    tidy = {k: v for k, v in document.items() if v is not None and not str(k).startswith(EXTENSION_PREFIX)}
    if isinstance(metrics := tidy.get("metrics"), Mapping):
        tidy["metrics"] = {name: _with_lower_kind(metric) for name, metric in metrics.items()}
    return tidy


def _with_lower_kind(metric: object) -> object:
    # Pydantic allows no validator on the key that picks a union's member.
    return {**metric, "kind": lowered(metric["kind"])} if isinstance(metric, Mapping) and "kind" in metric else metric


def located(label: str, document: object, problems: Sequence[Problem]) -> SpecError:
    return refusal(label, [replace(problem, line=line_of(document, problem.key_path)) for problem in problems])
