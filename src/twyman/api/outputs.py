"""Files that a caller asks for, which never replace an input."""

from abc import ABC, abstractmethod
from collections.abc import Iterable
from os import PathLike
from pathlib import Path

from twyman.errors import InputError


class Page(ABC):
    """A result that can be saved as HTML."""

    __slots__ = ()
    _read_files: frozenset[Path]

    @abstractmethod
    def to_html(self) -> str: ...

    def write_html(self, path: str | PathLike[str]) -> None:
        write_text(path, self.to_html(), self._read_files)


def target(path: str | PathLike[str], inputs: Iterable[Path]) -> Path:
    found = Path(path)
    if found.exists() and any(each.exists() and found.samefile(each) for each in inputs):
        raise InputError(f"{path} is an input of this analysis, and is never changed. Choose another name.")
    return found


def write_text(path: str | PathLike[str], text: str, inputs: Iterable[Path]) -> None:
    try:
        target(path, inputs).write_text(text, encoding="utf-8")
    except OSError as error:
        raise InputError(f"{path}: cannot be written ({error.strerror}). Choose another place.") from None
