"""Where the files are kept: a folder that every server has mounted, or an S3-compatible bucket."""

import os
import re
import shutil
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any, Protocol, TypeVar

from twyman.errors import InputError, not_installed
from twyman.store.events.disk import Unavailable, make_folder, sync

MARKER = Path("twyman-log")  # holds the name of the log whose files these are

_BUCKET = re.compile(r"s3://[\w.-]+(/[^?#*\[\]@]*)?")
_SECRETS = ("AWS_SECRET_ACCESS_KEY", "AWS_SESSION_TOKEN", "AWS_ACCESS_KEY_ID")
_SLOWEST_BYTES_A_SECOND = 2**20
_PATIENCE: dict[str, Any] = {"connect_timeout": 3, "read_timeout": 10, "retries": {"total_max_attempts": 2}}
_AT_ONCE = 8

T = TypeVar("T")


class Store(Protocol):
    """Paths are relative to its location. A missing file raises FileNotFoundError."""

    def put(self, source: Path, path: Path) -> None:
        """Once it returns, the file is there whole and for good."""

    def get(self, path: Path, target: Path) -> None: ...
    def has(self, path: Path) -> bool: ...

    def remove(self, path: Path) -> None:
        """It need not be there."""


def located(location: str) -> str:
    """The same place, whatever the working folder."""
    if "://" not in location:
        return str(Path(location).absolute())
    if not _BUCKET.fullmatch(location):  # it is not shown, since it may hold a password
        raise InputError("--log takes a folder or s3://BUCKET/PREFIX. Credentials go in the AWS_* variables.")
    return location.rstrip("/")


def store_at(location: str) -> Store:
    return Bucket(location) if location.startswith("s3://") else Folder(Path(location))


def together(transfer: Callable[[T], object], items: Iterable[T]) -> None:
    """Several at once, since each mostly waits. After a failure no more begin."""
    with ThreadPoolExecutor(_AT_ONCE) as pool:
        list(pool.map(transfer, items))


class Folder:
    def __init__(self, root: Path) -> None:
        self._root = root

    def put(self, source: Path, path: Path) -> None:
        if path != MARKER:
            self._require_mounted()
        target = self._root / path
        make_folder(target.parent)
        _unfinished(target).unlink(missing_ok=True)
        _duplicate(source, _unfinished(target))
        sync(_unfinished(target))
        _unfinished(target).rename(target)
        sync(target.parent)

    def get(self, path: Path, target: Path) -> None:
        _duplicate(self._root / path, target)

    def has(self, path: Path) -> bool:
        return (self._root / path).exists()

    def remove(self, path: Path) -> None:
        self._require_mounted()
        target = self._root / path
        for each in (target, _unfinished(target)):
            each.unlink(missing_ok=True)
        with suppress(FileNotFoundError):
            sync(target.parent)
        with suppress(OSError):  # unless it is empty
            target.parent.rmdir()

    def _require_mounted(self) -> None:
        if not self.has(MARKER):
            raise Unavailable(f"{self._root} no longer holds the event log. Check that it is mounted.")


def _unfinished(path: Path) -> Path:
    return path.with_suffix(".part")


def _duplicate(source: Path, target: Path) -> None:
    try:
        target.hardlink_to(source)
    except OSError:  # as between file systems
        shutil.copyfile(source, target)


class Bucket:
    def __init__(self, location: str) -> None:
        try:
            import s3fs
        except ImportError:
            raise not_installed("A log in S3", "s3") from None
        self._location = location
        self._files = s3fs.S3FileSystem(config_kwargs=_PATIENCE, use_listings_cache=False)
        self._files.retries = 2

    def put(self, source: Path, path: Path) -> None:
        with self._asking(path) as address:
            # The driver's own time limits do not cover a store that takes a connection and then reads nothing.
            seconds = _PATIENCE["read_timeout"] + source.stat().st_size / _SLOWEST_BYTES_A_SECOND
            self._files.put_file(str(source), address, timeout=seconds)

    def get(self, path: Path, target: Path) -> None:
        with self._asking(path) as address:
            self._files.get_file(address, str(target))

    def has(self, path: Path) -> bool:
        with self._asking(path) as address:
            return bool(self._files.exists(address))

    def remove(self, path: Path) -> None:
        with suppress(FileNotFoundError), self._asking(path) as address:
            self._files.rm_file(address)

    @contextmanager
    def _asking(self, path: Path) -> Iterator[str]:
        try:
            yield f"{self._location}/{path}"
        except FileNotFoundError:
            raise FileNotFoundError(f"{self._location}/{path} is not there") from None
        except TimeoutError:
            raise Unavailable(f"{self._location} cannot be used: it does not answer.") from None
        except Exception as error:  # the driver's have no common class, and none of them is an event's fault
            raise Unavailable(f"{self._location} cannot be used: {_without_secrets(error)}.") from None


def _without_secrets(error: Exception) -> str:
    text = re.sub(r"//[^/\s]*@", "//", str(error) or type(error).__name__)
    for secret in filter(None, map(os.environ.get, _SECRETS)):
        text = text.replace(secret.strip(), "***")
    return text.rstrip(".")
