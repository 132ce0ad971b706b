"""Filling experiments in from their templates and factors. It works on what is written, before that is validated."""

from collections.abc import Iterator, Mapping
from dataclasses import replace
from functools import reduce
from typing import Any

from pydantic import TypeAdapter, ValidationError

from twyman.errors import suggest
from twyman.spec.designs import crossing
from twyman.spec.experiment import Guardrails
from twyman.spec.problem import Problem
from twyman.spec.templates import ALL, BUILT_IN, REPLICATION, Settings
from twyman.spec.values import Names

Written = Mapping[str, Any]

MAX_EXTENSIONS = 10

_LISTS = ("diagnostics", "quality", "latency", "segments", "covariates", "gates")
_DEMANDS = ("certify", "approval", "interference", "vulnerable")  # what has been asked for cannot be switched off
_NOTHING_TO_CERTIFY = ("holdout_of", "aa", "rollout")
_REPLACES = {"open_ended": "duration", "duration": "open_ended", "rollout": "oec"}
_NAMES: TypeAdapter[tuple[str, ...]] = TypeAdapter(Names)
_GUARDRAILS: TypeAdapter[dict[str, float | None]] = TypeAdapter(Guardrails)


def names(templates: Written) -> list[str]:
    """Those that an experiment can choose."""
    return [name for name in {**BUILT_IN, **templates} if name != ALL]


def ancestry(templates: Written, name: str | None) -> list[str]:
    """The template, then what it extends, and so on. A loop shows as too long a list."""
    found: list[str] = []
    while name is not None and len(found) <= MAX_EXTENSIONS:
        found.append(name := str(name))
        name = templates.get(name, {}).get("extends")
    return found


def settings(templates: Written, name: str | None) -> Settings:
    """All that a template brings. A team's template with a built-in one's name adds to that."""
    order = [ALL, *reversed(ancestry(templates, name))]
    layers = [source[each] for each in order for source in (BUILT_IN, templates) if each in source]
    merged: Settings = reduce(_merged, layers, dict[str, Any]())
    return {key: value for key, value in merged.items() if key not in ("description", "extends")}


def filled(experiment: Written, brought: Settings) -> Settings:
    """The result is marked, so that a later edit of the templates cannot add to it."""
    body = _merged(brought, crossing.filled(experiment))
    if brought.get("certify") and any(body.get(key) for key in _NOTHING_TO_CERTIFY):
        body["certify"] = False
    return body | {"template": {"name": experiment.get("template")}}


def is_filled(experiment: Written) -> bool:
    return isinstance(experiment.get("template"), Mapping)


def with_templates(document: Written) -> Written:
    """`problems` must have found none."""
    templates, unfilled = document.get("templates", {}), dict(_unfilled(document))
    brought = {name: settings(templates, name) for name in {each.get("template") for each in unfilled.values()}}
    changed = {key: filled(each, brought[each.get("template")]) for key, each in unfilled.items()}
    return {**document, "experiments": {**document["experiments"], **changed}} if changed else document


def problems(document: Written) -> Iterator[Problem]:
    """The templates' own keys must be valid."""
    templates = document.get("templates", {})
    known = names(templates)
    for name, template in templates.items():
        at, parent = ("templates", name, "extends"), template.get("extends")
        if parent is not None and name == ALL:
            yield Problem(at, f"`{ALL}` lies under every template, so it can extend none. Remove this key.")
        elif parent is not None and str(parent) not in known:
            yield Problem(at, f"there is no template '{parent}'. {suggest(str(parent), known)}")
        elif len(ancestry(templates, name)) > MAX_EXTENSIONS:
            yield Problem(at, f"this leads back to itself, or through over {MAX_EXTENSIONS} templates. Remove a link.")
    for key, experiment in _unfilled(document):
        at, name = ("experiments", key, "template"), experiment.get("template")
        if name is not None and str(name) not in known:
            yield Problem(at, f"there is no template '{name}'. {suggest(str(name), known)}")
        elif REPLICATION in ancestry(templates, name) and not experiment.get("replicates"):
            yield Problem(at, "a replication names the experiment that it runs again. Add `replicates: KEY`.")
        for each in crossing.problems(experiment):
            yield replace(each, key_path=("experiments", key, *each.key_path))


def traced(document: Written, problem: Problem) -> Problem:
    """A fault in a key that came from one of the team's templates is reported there."""
    templates = document.get("templates", {})
    match problem.key_path:
        case ("experiments", str(key), str(setting), *rest) if setting not in document["experiments"][key]:
            for name in [*ancestry(templates, document["experiments"][key].get("template")), ALL]:
                if setting in templates.get(name, {}):
                    message = f"for {key}, {problem.message}"
                    return replace(problem, key_path=("templates", name, setting, *rest), message=message)
    return problem


def _unfilled(document: Written) -> Iterator[tuple[str, Written]]:
    """Whatever has the wrong shape is left for validation to explain."""
    experiments = document.get("experiments")
    for key, each in experiments.items() if isinstance(experiments, Mapping) else ():
        if isinstance(each, Mapping) and not is_filled(each):
            yield key, each


def _merged(under: Written, over: Written) -> Settings:
    replaced = [other for key, other in _REPLACES.items() if over.get(key)]
    kept = {key: value for key, value in under.items() if key not in replaced}
    return kept | {key: _combined(key, kept[key], value) if key in kept else value for key, value in over.items()}


def _combined(key: str, under: Any, over: Any) -> object:
    """The entries of `over` come first, so that an error finds each at the place where it is written."""
    try:
        if key in _LISTS:
            own = _NAMES.validate_python(over)
            return [*own, *(name for name in _NAMES.validate_python(under) if name not in own)]
        if key == "guardrails":
            return _guardrails(_GUARDRAILS.validate_python(under), _GUARDRAILS.validate_python(over))
    except ValidationError:
        return over
    if key == "responses" and isinstance(over, Mapping):
        return {**under, **over}
    return under if key in _DEMANDS and TypeAdapter(bool).validate_python(under) else over


def _guardrails(under: Mapping[str, float | None], over: Mapping[str, float | None]) -> Settings:
    """Naming a guardrail again without a tolerance does not drop the one that it has."""
    tolerances = {name: under.get(name) if over.get(name) is None else over[name] for name in {**over, **under}}
    return {name: None if share is None else f"{share * 100:.12g}%" for name, share in tolerances.items()}
