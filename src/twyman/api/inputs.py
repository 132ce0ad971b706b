"""What a caller passes as data: a path, a frame, or a table that is located already."""

import os
from dataclasses import replace
from typing import Any

from twyman.spec.location import Location


def locate(data: object, label: str, **spelling: Any) -> Location:
    """`label` is what messages call a frame."""
    if isinstance(data, Location):
        return replace(data, **spelling)
    path = os.fspath(data) if isinstance(data, str | os.PathLike) else None
    return Location(path or label, path, frame=None if path else data, **spelling)


def locate_each(data: object, label: str, **spelling: Any) -> list[Location]:
    items = [] if data is None else data if isinstance(data, list | tuple) else [data]
    return [locate(item, f"{label} {number}", **spelling) for number, item in enumerate(items, 1)]
