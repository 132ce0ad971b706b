"""What the embedded engine may take of this machine, wherever in a job it is opened."""

import os
import re
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass, replace
from pathlib import Path
from tempfile import TemporaryDirectory

from twyman.engines.base import EngineError
from twyman.errors import InputError

MEMORY_VARIABLE, SPILL_VARIABLE = "TWYMAN_MEMORY_LIMIT", "TWYMAN_SPILL_FOLDER"
LEAST_MEMORY = 64 * 10**6
_LEAST_DEFAULT = 5 * 10**9


class ExhaustedError(EngineError):
    """The machine is out of memory or disk. Nothing is wrong with the input, so no other reading of it is tried."""


@dataclass(frozen=True)
class Limits:
    memory: int | None = None  # in bytes. Without it, `default_memory`
    spill_folder: Path | None = None
    readable: tuple[Path, ...] | None = None  # the files and folders that a user's query may read. None is any


_chosen: ContextVar[Limits | None] = ContextVar("limits", default=None)


def current() -> Limits:
    """What a caller chose, and else what the environment says."""
    limits = _chosen.get() or Limits()
    if limits.memory is None and (size := os.environ.get(MEMORY_VARIABLE)):
        limits = replace(limits, memory=_named(MEMORY_VARIABLE, size))
    if limits.spill_folder is None and (folder := os.environ.get(SPILL_VARIABLE)):
        limits = replace(limits, spill_folder=Path(folder))
    return limits


@contextmanager
def limited(
    memory: str | int | None = None,
    spill_folder: str | os.PathLike[str] | None = None,
    readable: tuple[Path, ...] | None = None,
) -> Iterator[None]:
    """What is left out stays as it is."""
    outer = _chosen.get() or Limits()
    token = _chosen.set(
        Limits(
            outer.memory if memory is None else _named("--memory-limit", memory),
            outer.spill_folder if spill_folder is None else Path(spill_folder),
            outer.readable if readable is None else readable,
        )
    )
    try:
        yield
    finally:
        _chosen.reset(token)


def default_memory(offered: int) -> int:
    """A quarter of the machine or container, or 5GB if it has that. DuckDB offers to take 80%, and would keep it."""
    return min(offered, max(_LEAST_DEFAULT, round(offered / 0.8 / 4)))


def private_folder(within: Path | None) -> TemporaryDirectory[str]:
    try:
        return TemporaryDirectory(prefix="twyman-", dir=within and within.absolute(), ignore_cleanup_errors=True)
    except OSError as error:
        raise ExhaustedError(
            f"Temporary files cannot be put in {within or 'the usual folder'} ({error.strerror}). "
            f"Name a folder that exists and can be written with --spill-folder or {SPILL_VARIABLE}."
        ) from None


def parse_size(size: object) -> int:
    """`2GB` or `1.5GiB`. A number is bytes."""
    found = re.fullmatch(r"(\d{1,15}(?:\.\d+)?) ?(?:([kmgt])(i?)b?|b?)", str(size).strip().lower())
    if not found:
        raise ValueError(f"'{size}' is not a size. Write it like 500MB or 2GB")
    count = int(float(found[1]) * (1024 if found[3] else 1000) ** " kmgt".index(found[2] or " "))
    if not LEAST_MEMORY <= count < 10**15:
        raise ValueError(f"'{size}' is out of range. Give {LEAST_MEMORY // 10**6}MB or more, with its unit")
    return count


def _named(origin: str, size: object) -> int:
    try:
        return parse_size(size)
    except ValueError as error:
        raise InputError(f"{origin}: {error}.") from None
