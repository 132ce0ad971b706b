"""What a caller passes as a spec. The code that reads one is imported only when there is one."""

import os
from collections.abc import Mapping
from datetime import date, datetime
from pathlib import Path
from typing import TYPE_CHECKING

from twyman.errors import InputError
from twyman.spec.values import parse_moment

if TYPE_CHECKING:
    from twyman.spec.load import Spec

SPEC_NAME = "twyman.yaml"


def find_spec(data: object) -> Path | None:
    if not isinstance(data, str | os.PathLike):
        return None
    path = Path(data)
    if os.path.isfile(path / SPEC_NAME):  # noqa: PTH113, which raises on a name that is too long
        return path / SPEC_NAME
    return path if path.suffix.lower() in (".yaml", ".yml") else None


def is_spec(data: object) -> bool:
    if isinstance(data, str | os.PathLike):
        return find_spec(data) is not None
    from twyman.spec.load import Spec

    return isinstance(data, Mapping | Spec)


def read_spec(data: object, given: Mapping[str, object]) -> "Spec":
    """`given` holds the options for a table, which a spec has no use for."""
    from twyman.spec.load import Spec, from_mapping, load

    if isinstance(data, Spec):
        return data
    if isinstance(data, Mapping) and len(data) > 1 and all(isinstance(each, list) for each in data.values()):
        raise InputError("A dict is read as a spec. For columns, pass pandas.DataFrame(data) or pyarrow.table(data).")
    spec = from_mapping(data) if isinstance(data, Mapping) else load(find_spec(data) or Path(SPEC_NAME))
    for name in given:
        flag = name.replace("_", "-")
        raise InputError(f"--{flag} is for a table. Here the plan is in {spec.label}: make the change there.")
    return spec


def parse_as_of(as_of: str | date | None) -> datetime | None:
    try:
        return None if as_of is None else parse_moment(as_of)
    except ValueError as error:
        raise InputError(f"--as-of: {error}.") from None
