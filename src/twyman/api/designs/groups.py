"""What the designs of clusters, pairs and switchbacks share."""

import re
from collections.abc import Iterable, Mapping
from datetime import UTC, datetime, time, timedelta
from typing import Any

from twyman.errors import InputError
from twyman.spec.experiment import Experiment
from twyman.spec.load import from_mapping
from twyman.spec.problem import SpecError

HALVES = {"variants": {"control": 50, "treatment": 50}, "control": "control"}

_FORMULA = re.compile(r"[=@]|[+-].*[(|]")


def require_plain_text(place: str, names: Iterable[str]) -> None:
    """They go into a CSV file whose readers need them exactly, so they cannot be escaped."""
    for name in filter(_FORMULA.match, names):
        raise InputError(f"{place}: a spreadsheet would run '{name}' as a formula. Rename it.")


def tomorrow() -> datetime:
    return datetime.combine(datetime.now(UTC).date() + timedelta(days=1), time())


def checked(key: str, experiment: Mapping[str, Any], places: Mapping[str, str]) -> Experiment:
    """By the rules of any spec. `places` names the option, or the file, that each key came from."""
    try:
        return from_mapping({"experiments": {key: experiment}}).project.experiments[key]
    except SpecError as error:
        keys = [next((key for key in reversed(each.key_path) if key in places), "") for each in error.problems]
        lines = [
            f"{places.get(str(at), '--key')}: {each.message}" for at, each in zip(keys, error.problems, strict=True)
        ]
        raise InputError("\n".join(lines) or str(error)) from None
