"""The process that computes one report: `python -m twyman.service.analyst`, with a pickled `Task` as its input."""

import os
import pickle
import sys
from dataclasses import dataclass, replace
from datetime import datetime
from pathlib import Path
from typing import Any, Literal

from twyman.errors import InputError
from twyman.service.outside import AllowedFolders
from twyman.service.packing import pack

Format = Literal["json", "html", "text", "msgpack"]

_NICENESS = 10  # so that assignment and intake get the processor first


@dataclass(frozen=True)
class Task:
    document: dict[str, Any]
    key: str
    as_of: datetime
    reveal: bool
    format: Format
    notes: tuple[str, ...]
    logs: dict[str, str]  # the folder behind each of the collector's paths
    frames: dict[str, object]
    outside: dict[str, str]  # the other paths, by their keys in the spec
    allowed: AllowedFolders
    version: int | None  # of the run
    if_unexposed: str | None  # what to say if the collector has no exposure of the run


def compute(task: Task) -> bytes:
    import twyman

    for at, pattern in task.outside.items():
        try:
            task.allowed.check_files(pattern)
        except InputError as error:
            raise InputError(f"{at}: {error}") from None
    for name, folder in task.logs.items():
        Path(name).symlink_to(folder)
    if task.if_unexposed and not _has_exposures(task):
        raise InputError(task.if_unexposed)
    report = twyman.analyze(
        task.document, experiment=task.key, as_of=task.as_of, frames=task.frames, reveal=task.reveal
    )
    report = replace(report, notes=(*task.notes, *report.notes))
    if task.format == "msgpack":
        return pack(report)
    return {"json": report.to_json, "html": report.to_html, "text": report.to_text}[task.format]().encode()


def _has_exposures(task: Task) -> bool:
    import pyarrow.compute as pc
    import pyarrow.dataset as ds

    own = (pc.utf8_lower(ds.field("experiment")) == task.key.lower()) & ~pc.coalesce(ds.field("warm_up"), False)
    if task.version:
        own &= ds.field("version").is_null() | (ds.field("version") == task.version)
    return "exposures" in task.logs and len(ds.dataset(task.logs["exposures"]).head(1, ["version"], own)) > 0


def main() -> None:
    os.nice(_NICENESS)
    try:
        answer: bytes | str = compute(pickle.load(sys.stdin.buffer))
    except InputError as error:
        answer = str(error)
    pickle.dump(answer, sys.stdout.buffer)


if __name__ == "__main__":
    main()
