"""Pydantic's errors, put in the user's terms: the key, the cause and the cure."""

import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from difflib import get_close_matches
from functools import cache
from typing import get_args, get_origin

from pydantic import ValidationError
from pydantic_core import ErrorDetails

from twyman.errors import quoted, suggest
from twyman.spec.designs import Design
from twyman.spec.metrics import Metric
from twyman.spec.problem import KeyPath, Problem, dotted
from twyman.spec.project import Project
from twyman.spec.syntax import NO_BREAK_SPACE
from twyman.spec.values import Model
from twyman.wording import listed

_BOUNDS = {"gt": "more than", "ge": "at least", "lt": "less than", "le": "at most"}
_EXPECTED = {
    "string_type": "text. Give one value, and put quotes around it",
    "string_unicode": "text in UTF-8. Type it again",
    "float_type": "a number",
    "float_parsing": "a number. Write one like 50 or 0.95",
    "finite_number": "a finite number",
    "tuple_type": "a list. Write it like [a, b], or start each item's line with '- '",
    "dict_type": "names with values. Write `name: value` on indented lines, or {name: value}",
    "model_type": "keys with values. Write `key: value` on indented lines, or {key: value}",
}
_EXPECTED["model_attributes_type"] = _EXPECTED["model_type"]


@dataclass(frozen=True)
class _Place:
    path: KeyPath
    model: type[Model]  # the one that holds the last key
    root: type[Model]

    @property
    def description(self) -> str:
        """Of the last key. An entry of a list or a mapping has none."""
        field = self.model.model_fields.get(str(self.path[-1]))
        return (field and field.description) or ""


def models_in(annotation: object) -> list[type[Model]]:
    if isinstance(annotation, type) and issubclass(annotation, Model):
        return [annotation]
    return [model for argument in get_args(annotation) for model in models_in(argument)]


@cache
def kinds(noun: str = "metric") -> dict[str, type[Model]]:
    models = models_in({"metric": Metric, "design": Design}[noun])
    return {get_args(model.model_fields["kind"].annotation)[0]: model for model in models}


def explain(error: ValidationError, root: type[Model] = Project) -> list[Problem]:
    """One problem a key. A key that is missing only because it is misspelt is not a second problem."""
    errors = error.errors(include_url=False)
    for details in errors:
        if details["type"] == "string_unicode" and not details["loc"]:  # a key at the top that is not Unicode
            details["loc"] = (quoted(details["input"]),)
    located = [(details, _locate(details["loc"], root)) for details in errors]
    misspelt = {(*place.path[:-1], _meant(place)) for details, place in located if details["type"] == "extra_forbidden"}
    problems: dict[KeyPath, Problem] = {}
    for details, place in located:
        if details["type"] == "missing" and place.path in misspelt:
            continue
        # Each member of a union reports; a bound is the most telling.
        if place.path not in problems or details["type"] == "greater_than":
            problems[place.path] = _problem(details, place)
    return list(problems.values())


def _locate(loc: KeyPath, root: type[Model]) -> _Place:
    """Follows the models, to leave out the steps that pydantic adds for unions and validators."""
    path: list[str | int] = []
    model, steps = root, list(loc)
    while steps:
        path.append(key := steps.pop(0))
        field = model.model_fields.get(str(key))
        annotation = field.annotation if field else None
        if steps and get_origin(annotation) in (dict, tuple):
            path.append(steps.pop(0))
        inner = models_in(annotation)
        if not inner or not steps or steps == ["[key]"]:
            break
        model = inner[0] if len(inner) == 1 else (kinds() | kinds("design"))[str(steps.pop(0))]
    return _Place(tuple(path), model, root)


def _problem(details: ErrorDetails, place: _Place) -> Problem:
    if details["type"].startswith("union_tag"):
        return _kind_problem(details["input"], place.path)
    if details["type"] == "extra_forbidden":
        return Problem(place.path, _unknown_key(place, details["input"]))
    if details["type"] == "missing":
        if isinstance(details["loc"][-1], int):
            return Problem(place.path, "this list is too short. Add the entry that it lacks.")
        return Problem(place.path, f"this key is missing. Add it. {place.description}".strip())
    if details["input"] is None:
        return Problem(place.path, _missing_space(place.path) or "this has no value. Give it one, or remove it.")
    if isinstance(details["input"], str) and ":\N{NO-BREAK SPACE}" in details["input"]:  # a key, read as a value
        return Problem(place.path, NO_BREAK_SPACE)
    return Problem(place.path, _bad_value(details, place))


def _kind_problem(metric: object, path: KeyPath) -> Problem:
    keys = metric if isinstance(metric, Mapping) else {}
    unknown = [str(key) for key in keys if not kinds_with(key)]
    if "kind" not in keys and (misspelt := get_close_matches("kind", unknown, n=1)):
        return Problem((*path, misspelt[0]), "this key is unknown. Did you mean 'kind'?")
    noun = "metric" if path[0] == "metrics" else "design"
    if (kind := keys.get("kind")) is None:
        return Problem(path, f"this {noun} has no `kind`. Add one. {suggest('', kinds(noun))}")
    return Problem((*path, "kind"), f"{_shown(kind)} is not a kind of {noun}. {suggest(str(kind), kinds(noun))}")


def kinds_with(key: object) -> list[str]:
    return [kind for kind, model in kinds().items() if key in model.model_fields]


def _meant(place: _Place) -> str | None:
    return next(iter(get_close_matches(str(place.path[-1]).lower(), place.model.model_fields, n=1)), None)


def _unknown_key(place: _Place, value: object) -> str:
    key = str(place.path[-1])
    if "\N{NO-BREAK SPACE}" in key:
        return NO_BREAK_SPACE
    if value is None and (cure := _missing_space(place.path)):
        return cure
    if value is None and not key.isidentifier():
        return "this is not a key. Between { and } a comma ends a value: put quotes around the whole value."
    if (takers := kinds_with(key)) and place.model in kinds().values():
        return f"this kind of metric has no such key; it is for {listed(takers)}. Remove it, or change the kind."
    homes = [home for home, models in _sections(place.root, ()) if any(key in model.model_fields for model in models)]
    if homes and not {key + "s", key.removesuffix("s")} & place.model.model_fields.keys():
        where = " or ".join(f"under {dotted(home)}" if home else "at the top level" for home in homes)
        return f"this key belongs {where}. Move it, or check the indentation."
    return f"this key is unknown. {suggest(key, place.model.model_fields)}"


def _missing_space(path: KeyPath) -> str | None:
    return "this is read as one name. Put a space after the colon." if ":" in str(path[-1]) else None


def _sections(model: type[Model], path: KeyPath) -> Iterator[tuple[KeyPath, list[type[Model]]]]:
    """Each place in a spec that holds keys, with the models that it may hold."""
    yield path, [model]
    for key, field in model.model_fields.items():
        inner = models_in(field.annotation)
        inner_path = (*path, key, "NAME") if get_origin(field.annotation) is dict else (*path, key)
        if len(inner) == 1:
            yield from _sections(inner[0], inner_path)
        elif inner:
            yield inner_path, inner


def _bad_value(details: ErrorDetails, place: _Place) -> str:
    kind, value, context = details["type"], details["input"], details.get("ctx", {})
    if kind == "value_error":
        return re.sub(r"(?<![.?])$", ".", str(context["error"]))
    if kind == "literal_error":
        choices = [choice.strip("'") for choice in re.split(r", | or ", context["expected"])]
        return " ".join(
            filter(None, [f"{_shown(value)} is not allowed.", place.description, suggest(str(value), choices)])
        )
    if kind in ("too_short", "too_long"):
        bound = f"at least {context['min_length']}" if kind == "too_short" else f"at most {context['max_length']}"
        return f"the number of entries is {len(value):,}. Give {bound}."
    if kind in ("string_too_short", "string_pattern_mismatch"):
        return "a name cannot be empty or hold a NUL character. Give another."
    if bounds := [f"{words} {_limit(context[name])}" for name, words in _BOUNDS.items() if name in context]:
        return f"{_shown(value)} is out of range. Use a value that is {bounds[0]}."
    if kind in _EXPECTED:
        return f"found {_shown(value)}, but this takes {_EXPECTED[kind]}."
    return f"{_shown(value)} cannot be used. {details['msg']}."


def _limit(bound: object) -> str:
    # The only bound on a duration is zero.
    return f"{bound:g}" if isinstance(bound, int | float) else "0"


def _shown(value: object) -> str:
    if isinstance(value, Mapping):
        return "keys with values"
    if isinstance(value, list | tuple):
        return "a list"
    return quoted(value)
