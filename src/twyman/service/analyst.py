"""What a worker does to compute one report."""

from dataclasses import dataclass, replace
from datetime import datetime
from pathlib import Path
from typing import Any, Literal

from twyman.errors import InputError
from twyman.service.outside import AllowedFolders
from twyman.service.packing import pack
from twyman.service.workers import Progress

Format = Literal["json", "html", "text", "msgpack"]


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


def compute(task: Task, progress: Progress) -> bytes:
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
        task.document,
        experiment=task.key,
        as_of=task.as_of,
        frames=task.frames,
        reveal=task.reveal,
        progress=progress,
        randomised=task.version is not None,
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
