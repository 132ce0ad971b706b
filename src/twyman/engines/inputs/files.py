"""The files that a path, a glob or a folder stands for."""

import glob
import gzip
import os
import shutil
import zlib
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from enum import Enum, auto
from pathlib import Path
from typing import TextIO
from urllib.parse import unquote

from sqlglot import exp

from twyman.engines.trees import array, call, cast, column
from twyman.errors import InputError, suggest
from twyman.spec.location import Location

LONGEST_LINE = 16 * 2**20


class Format(Enum):
    DELIMITED = auto()
    JSON = auto()
    PARQUET = auto()
    WORKBOOK = auto()


_FORMATS = {
    **dict.fromkeys((".csv", ".tsv", ".txt"), Format.DELIMITED),
    **dict.fromkeys((".jsonl", ".ndjson", ".json"), Format.JSON),
    **dict.fromkeys((".parquet", ".pq"), Format.PARQUET),
    **dict.fromkeys((".xlsx", ".xlsm", ".xlsb", ".xls", ".ods"), Format.WORKBOOK),
}
_OTHER_DATA = {".zip", ".tar", ".tgz", ".7z", ".bz2", ".xz", ".zst", ".avro", ".orc", ".feather", ".arrow", ".pkl"}
_NOT_DATA = {".md", ".yaml", ".yml", ".html", ".pdf", ".png", ".jpg", ".crc", ".ini", ".py", ".ipynb", ".sql"}
_NULL_PARTITIONS = ("", "__HIVE_DEFAULT_PARTITION__", "NULL")


@dataclass(frozen=True)
class File:
    path: Path
    label: str
    format: Format
    gzipped: bool
    partitions: dict[str, str | None]  # from folders named key=value

    @contextmanager
    def text(self, encoding: str) -> Iterator[TextIO]:
        """The decoded file, with its line ends as \\n."""
        opener = gzip.open if self.gzipped else open
        try:
            with opener(self.path, "rt", encoding="utf-8-sig" if is_utf8(encoding) else encoding) as stream:
                yield stream
        except UnicodeError:
            raise self.undecodable(encoding) from None
        except (EOFError, zlib.error, gzip.BadGzipFile):
            raise InputError(f"{self.label} is a damaged or incomplete gzip file. Copy or export it again.") from None

    def undecodable(self, encoding: str) -> InputError:
        return InputError(
            f"{self.label} is not {encoding} text. Save it as UTF-8, or name its encoding with `--encoding` "
            "(in a spec, the `encoding:` key), such as cp1252 or utf-16."
        )

    def copy_as_utf8(self, target: Path, encoding: str, skipped_lines: int = 0) -> Path:
        with self.text(encoding) as source, target.open("w", encoding="utf-8", newline="") as copy:
            for _ in range(skipped_lines):
                source.readline()
            shutil.copyfileobj(source, copy)
        return target


def is_utf8(encoding: str) -> bool:
    return encoding.lower().replace("_", "-") in ("utf-8", "utf8", "utf-8-sig")


def find_files(location: Location) -> list[File]:
    """The files that are not empty, in order of name."""
    written = Path(os.path.expanduser(location.path or ""))  # noqa: PTH111, as Path.expanduser raises on ~$lock.xlsx
    path = location.folder / written
    _require_known_encoding(location)
    if path.is_file():
        labelled = {path: (location.label, written)}
    else:
        matches = [written] if path.exists() else _matches(location, written)
        found = sorted({file for match in matches for file in _data_files(location.folder, match)})
        if not found:
            raise InputError(f"{location.label} holds no data files. Name a CSV, Parquet, JSON Lines or xlsx file.")
        labelled = {location.folder / file: (str(file), file) for file in found}
    return [_described(path, *names) for path, names in labelled.items() if path.stat().st_size]


def path_list(paths: Sequence[Path]) -> exp.Expr:
    """For DuckDB's readers, which take every name for a glob."""
    return array([glob.escape(str(path.absolute())) for path in paths])


def partition_value(files: Sequence[File], key: str) -> exp.Expr:
    """A folder's value for each row of a scan of these files."""
    values = array([file.partitions.get(key) for file in files])
    return call("list_extract", cast(values, "VARCHAR[]"), cast(column("file_index"), "BIGINT") + 1)


def _require_known_encoding(location: Location) -> None:
    try:
        "a".encode(location.encoding)
    except (LookupError, UnicodeError):
        raise InputError(
            f"{location.label}: '{location.encoding}' is not an encoding. "
            "Give `--encoding` (in a spec, the `encoding:` key) a name such as utf-8, cp1252 or utf-16."
        ) from None


def _matches(location: Location, pattern: Path) -> list[Path]:
    if "://" in (location.path or ""):
        raise InputError(
            "Only local files are read here. Download the data, then name the file. "
            "For a database, name a `table` (--table), and give the URL as its `connection` or as --engine."
        )
    names = glob.glob(str(pattern), root_dir=location.folder, recursive=True)  # noqa: PTH207, for absolute patterns
    if not names and glob.has_magic(str(pattern)):
        raise InputError(f"No file matches {location.label}. Check the pattern and the folder.")
    if not names:
        parent = (location.folder / pattern).parent
        alike = [path.name for path in parent.glob("[!.]*") if not pattern.suffix or _FORMATS.keys() & path.suffixes]
        hint = suggest(pattern.name, sorted(alike))
        raise InputError(f"{location.label} does not exist. {hint if parent.is_dir() else 'Nor does its folder.'}")
    # What the pattern spells out is wanted, whatever its name.
    return [Path(name) for name in names if not any(_is_hidden(p) and p not in pattern.parts for p in Path(name).parts)]


def _data_files(base: Path, path: Path) -> Iterator[Path]:
    if (base / path).is_dir():
        if (base / path / "_delta_log").exists():
            raise InputError(f"{path} is a Delta table, whose files include deleted rows. Export it as plain Parquet.")
        for child in (base / path).iterdir():
            if not _is_hidden(child.name):
                yield from _data_files(base, path / child.name)
    elif not (base / path).is_file():
        raise InputError(f"{path} is a pipe, a device or a broken link. Save the data as a file, and name that.")
    elif path.suffix.lower() not in _NOT_DATA and path.stem.lower() not in ("readme", "thumbs"):
        yield path


def _is_hidden(name: str) -> bool:
    return name.startswith((".", "_", "~$")) and "=" not in name


def _described(path: Path, label: str, written: Path) -> File:
    with path.open("rb") as stream:
        magic = stream.read(4)
    suffix = Path(path.name.lower().removesuffix(".gz")).suffix
    if suffix in _OTHER_DATA:
        raise InputError(f"{label}: {suffix} files are not read. Unpack it, or save it as CSV, Parquet or JSON Lines.")
    by_content = {b"PAR1": Format.PARQUET, b"PK\x03\x04": Format.WORKBOOK}.get(magic)
    kind = by_content or _FORMATS.get(suffix) or (Format.JSON if magic.startswith(b"{") else Format.DELIMITED)
    pairs = [map(unquote, folder.split("=", 1)) for folder in written.parts[:-1] if "=" in folder[1:]]
    partitions = {key: None if value in _NULL_PARTITIONS else value for key, value in pairs}
    return File(path, label, kind, magic.startswith(b"\x1f\x8b"), partitions)
