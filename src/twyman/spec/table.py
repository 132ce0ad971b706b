"""What a user can say about a table or a summary, on the command line or in Python."""

from collections.abc import Iterable, Mapping
from typing import Annotated, Any, Literal, TypeVar

from pydantic import BeforeValidator, Field, ValidationError

from twyman.errors import InputError
from twyman.scorecard import Goal
from twyman.spec.experiment import MAX_SEGMENTS, Questions
from twyman.spec.logs import Spelling
from twyman.spec.problem import KeyPath
from twyman.spec.values import Name, Names, Weight, fold, lowered

_OPTIONS = {"diagnostics": "metrics"}  # keys of a spec that a table's options call something else
_PAIRED = ("weights", "goals", "guardrails")
_OVER_TIME = ("duration", "open_ended", "min_units", "blind")
_OVER_UNITS = (
    "variant",
    "unit",
    "cluster",
    "segments",
    "segment_pairs",
    "covariates",
    "empty",
    "factors",
    "surface",
    "blocks",
    "trials",
    "permute",
    "permutations",
)


def _pairs(value: object) -> object:
    """`a=1,b=2` as a mapping. A name alone maps to None."""
    if isinstance(value, str):
        value = value.split(",")
    if not isinstance(value, list | tuple) or not all(isinstance(item, str) for item in value):
        return value
    halves = [item.rpartition("=") if "=" in item else (item, "", None) for item in value]
    return {name.strip(): setting for name, _, setting in halves}


class SummaryOptions(Questions, Spelling):
    control: Name | None = None
    weights: dict[Name, Weight] = Field({})
    goals: dict[Name, Annotated[Goal, BeforeValidator(lowered)]] = Field({})


class TableOptions(SummaryOptions):
    variant: Name | None = None
    unit: Name | None = None
    cluster: Name | None = None
    factors: Names = ()
    surface: bool = False
    blocks: Name | None = None
    trials: Name | None = None
    empty: Literal["zero", "skip"] | None = None


_Options = TypeVar("_Options", bound=SummaryOptions)


def table_options(given: Mapping[str, object]) -> TableOptions:
    _refuse(given, _OVER_TIME, "needs figures by day, and a table is one look. Use a spec, or --summary with days.")
    options = _validated(TableOptions, given)
    if options.factors:
        _refuse(given, ["variant"], "and --factors both say what a row got. Keep one of them.")
    else:
        _refuse(given, ("surface", "blocks", "trials"), "describes a design of factors. Name them with --factors.")
    if len(options.segments) > MAX_SEGMENTS:
        raise InputError(f"--segments: the limit is {MAX_SEGMENTS} columns. Name fewer.")
    return options


def summary_options(given: Mapping[str, object]) -> SummaryOptions:
    _refuse(given, _OVER_UNITS, "is for a table with a row for each unit, which a summary lacks. Leave it out.")
    options = _validated(SummaryOptions, given)
    if options.duration and options.open_ended:
        raise InputError("--duration and --open-ended contradict each other. Keep --duration if an end was planned.")
    if not options.is_sequential:
        _refuse(
            given, ("min_units", "blind"), "is for a running test. Add --duration or --open-ended, or leave it out."
        )
    return options


def spelling_of(given: Mapping[str, object]) -> dict[str, Any]:
    """The options for ambiguous files, as arguments of `Location`. One that is None has its default."""
    return table_options({name: value for name, value in given.items() if value is not None}).spelling


def _refuse(given: Mapping[str, object], names: Iterable[str], why: str) -> None:
    for name in names:
        if name in given:
            raise InputError(f"{_flag([name])} {why}")


def _validated(model: type[_Options], given: Mapping[str, object]) -> _Options:
    keys = {option: key for key, option in _OPTIONS.items()}
    data = {keys.get(name, name): _pairs(value) if name in _PAIRED else value for name, value in given.items()}
    if isinstance(weights := data.get("weights"), dict) and None in weights.values():
        raise InputError("--weights: give each variant's name with its weight, as in A=90,B=10.")
    try:
        options = model.model_validate(data)
    except ValidationError as error:
        from twyman.spec.explain import explain

        problems = explain(error, model)
        raise InputError("\n".join(f"{_flag(each.key_path)}: {each.message}" for each in problems)) from None
    if len({fold(name) for name in options.weights}) < len(options.weights) or 0 in options.weights.values():
        raise InputError("--weights: name each variant once, with a weight above zero, as in A=90,B=10.")
    return options


def _flag(path: KeyPath) -> str:
    key = str(path[0])
    entry = [str(step) for step in path[1:] if key in _PAIRED]
    return " ".join([f"--{_OPTIONS.get(key, key).replace('_', '-')}", *entry])
