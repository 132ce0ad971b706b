"""Logs outside the server, which a definition may name only within the folders that the operator allows."""

import glob
import os
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import takewhile
from pathlib import Path

from twyman.errors import InputError


@dataclass(frozen=True)
class AllowedFolders:
    folders: tuple[Path, ...] = ()  # resolved
    private: tuple[Path, ...] = ()  # the server's own data, which holds other environments' events

    def absolute(self, written: str, folder: str | None) -> str:
        """The path as the server will read it. `folder` is what it is relative to."""
        path = Path(folder or next(iter(self.folders), "/"), os.path.expanduser(written))  # noqa: PTH111
        fixed = list(takewhile(lambda part: not glob.has_magic(part), path.parts))
        rest = path.parts[len(fixed) :]
        if ".." in rest:
            raise InputError("`..` may not follow a wildcard. Write the folder in full.")
        self._require(Path(*fixed))
        return str(Path(os.path.normpath(Path(*fixed).absolute()), *rest))

    def check_files(self, pattern: str) -> None:
        """Links and the allowed folders can change after a definition is applied, so each report looks again."""
        self.absolute(pattern, None)
        seen: set[str] = set()
        waiting = [pattern, *glob.glob(pattern, recursive=True)]  # noqa: PTH207, for absolute patterns
        while waiting:
            path = Path(waiting.pop())
            if (real := os.path.realpath(path)) not in seen:
                seen.add(real)
                self._require(path)
                waiting += glob.glob(f"{glob.escape(str(path))}/*", include_hidden=True)  # noqa: PTH207

    def readable(self) -> Iterator[Path]:
        """The allowed folders, each in its parts where it holds the server's own data."""
        waiting = list(self.folders)
        while waiting:
            path = waiting.pop()
            if path.is_symlink() or any(path.is_relative_to(each) for each in self.private):
                continue
            if any(each.is_relative_to(path) for each in self.private):
                waiting += path.iterdir()
            else:
                yield path

    def _require(self, path: Path) -> None:
        real = Path(os.path.realpath(path))
        if any(real.is_relative_to(each) for each in self.private):
            raise InputError("this reaches into the server's own data. Leave `path` out to use the collector's events.")
        if not any(real.is_relative_to(each) for each in self.folders):
            raise InputError(
                "this leads outside the folders that the server may read. Leave it out to use the collector's events, "
                "or have the operator allow its folder with `twyman serve --allow-folder`."
            )
