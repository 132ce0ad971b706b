"""Keeps the number of files small, while each row is rewritten only a few times."""

from collections import defaultdict
from collections.abc import Iterable, Sequence

from twyman.store.events import parquet, seen
from twyman.store.events.catalog import IDS, Catalog, File, Shelf
from twyman.store.events.compaction import day_of

FAN_IN = 8

# A file of this size is left alone. Compaction waits for a merge, which must therefore be short.
_FULL_ROWS = 1_000_000
_FULL_BYTES = 128 * 2**20
_FULL_IDS = 2**24


def merge(catalog: Catalog, shelves: Iterable[Shelf], now: float) -> None:
    for shelf in shelves:
        while files := _due(catalog.files(**shelf._asdict()), closed=shelf.day < day_of(now)):
            if shelf.kind == IDS:
                path = catalog.staged(shelf)
                seen.merge([catalog.local(file) for file in files], path)
                catalog.commit([File(path.name, shelf, sum(file.rows for file in files), path.stat().st_size)], files)
            else:
                parquet.rewrite(catalog, files)


def tidy(catalog: Catalog, now: float) -> None:
    """Forgets old ids, and merges what is left of past days."""
    oldest = day_of(now - seen.REMEMBERED_DAYS * 86_400)
    if forgotten := [file for file in catalog.files(kind=IDS) if file.shelf.day < oldest]:
        catalog.commit(retired=forgotten)
    merge(catalog, catalog.shelves(), now)


def _due(files: Sequence[File], closed: bool) -> list[File]:
    """Eight files of like size or, once their day is over, any two."""
    tiers: dict[int, list[File]] = defaultdict(list)
    for file in files:
        if _fullness(file) < 1:
            tiers[0 if closed else len(f"{file.rows:o}")].append(file)
    chosen: list[File] = []
    for file in next((tier for tier in tiers.values() if len(tier) >= (2 if closed else FAN_IN)), []):
        if sum(map(_fullness, chosen)) < 1:
            chosen.append(file)
    return chosen


def _fullness(file: File) -> float:
    return file.rows / _FULL_IDS if file.shelf.kind == IDS else max(file.rows / _FULL_ROWS, file.size / _FULL_BYTES)
