"""Which files belong together, and the one path that names them in a spec."""

import glob
import os
import re
from collections.abc import Sequence
from itertools import takewhile
from pathlib import Path

from twyman.engines.inputs.files import find_files
from twyman.errors import InputError
from twyman.spec.location import Location


def files_of(path: str) -> list[Path]:
    return [Path(os.path.normpath(file.path)) for file in find_files(Location(path, path))]


def family(file: Path) -> tuple[str, ...]:
    """The same for the parts of one export, whose names differ only from a number or a partition's value on."""
    return tuple(re.sub(r"[\d=].*", "", part) for part in file.parts)


def one_path(files: Sequence[Path], given: Sequence[str]) -> str | None:
    """A path that holds these files and no others, if there is one. What the user typed comes first."""
    candidates = [path for path in given if not Path(path).is_file()]
    if len(files) == 1:
        candidates.append(str(files[0]))
    elif len({len(file.parts) for file in files}) == 1:
        levels = list(zip(*(file.parts for file in files), strict=True))
        shared = [names[0] for names in takewhile(lambda names: len(set(names)) == 1, levels)]
        if 0 < len(shared) < len(levels) - 1:  # a tree of partitions, whose later files may have any name
            candidates.append(str(Path(*shared)))
        candidates.append(str(Path(*map(_pattern, levels))))
    return next((path for path in candidates if _holds(path, files)), None)


def relative(path: str, folder: Path) -> str:
    """As a spec in this folder must spell it. A link in the folder's path changes what `..` means."""
    target = Path(path).expanduser()
    try:
        return Path(os.path.relpath(target.parent.resolve() / target.name, folder.resolve())).as_posix()
    except ValueError:  # on another drive
        return target.absolute().as_posix()


def stem(path: str) -> str:
    """The last part of a path that says something: `events` for `logs/events/part-*.csv`."""
    for part in reversed(Path(path).parts):
        name = re.split(r"[.*?\[]", part)[0].strip("-_ 0123456789")
        if name not in ("", "part", "data", "/") and "=" not in name:
            return name
    return "events"


def _holds(path: str, files: Sequence[Path]) -> bool:
    try:
        return set(files_of(path)) == set(files)
    except InputError:
        return False


def _pattern(names: tuple[str, ...]) -> str:
    if len(set(names)) == 1:
        return glob.escape(names[0])
    # Without shared digits, so that next month's files match too.
    head = re.sub(r"\d.*", "", _shared_start(names))
    tail = re.sub(r".*\d", "", _shared_start([name[len(head) :][::-1] for name in names])[::-1])
    return f"{glob.escape(head)}*{glob.escape(tail)}"


def _shared_start(names: list[str] | tuple[str, ...]) -> str:
    return os.path.commonprefix(names)  # noqa: RUF071, as these are names, to be compared letter by letter
