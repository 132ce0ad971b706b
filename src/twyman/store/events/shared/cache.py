"""A server's own copies of the store's files. Files never change, so a copy is good for as long as its file counts."""

import os
import secrets
from collections.abc import Collection
from contextlib import suppress
from pathlib import Path

from twyman.store.events.catalog import File
from twyman.store.events.disk import make_folder
from twyman.store.events.shared.stores import Store

MOST_BYTES = 4 * 2**30  # of Parquet that nothing is reading


class Cache:
    def __init__(self, workspace: Path, store: Store) -> None:
        self._folder, self._incoming, self._store = workspace / "cache", workspace / "incoming", store
        make_folder(self._folder)
        make_folder(self._incoming)

    def path(self, file: File) -> Path:
        path = self._folder / file.name
        try:
            os.utime(path)  # it was used just now
        except FileNotFoundError:
            incoming = self._incoming / secrets.token_hex(8)
            try:
                self._store.get(file.path, incoming)
                incoming.rename(path)
            finally:
                incoming.unlink(missing_ok=True)
        return path

    def hold(self, file: File, folder: Path) -> None:
        """Links it there, which keeps it in the cache. One that has gone meanwhile is left out."""
        with suppress(FileNotFoundError):
            (folder / file.name).hardlink_to(self.path(file))

    def keep(self, path: Path) -> None:
        path.rename(self._folder / path.name)

    def names(self) -> list[str]:
        return os.listdir(self._folder)  # noqa: PTH208, which is slower

    def drop(self, names: Collection[str]) -> None:
        for name in names:
            (self._folder / name).unlink(missing_ok=True)

    def shrink(self) -> None:
        """The least recently used go. Ids stay, since every round reads them all."""
        found = [(path.stat(), path) for path in self._folder.glob("*.parquet")]
        idle = sorted((stat.st_mtime, stat.st_size, path) for stat, path in found if stat.st_nlink == 1)
        excess = sum(size for _, size, _ in idle) - MOST_BYTES
        for _, size, path in idle:
            if excess <= 0:
                return
            path.unlink()
            excess -= size
