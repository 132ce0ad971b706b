"""Moves requests from the queue into Parquet, each event once."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field
from datetime import UTC, datetime
from functools import partial

import msgspec
import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from twyman.store.events import parquet, rows, seen, sifting
from twyman.store.events.catalog import IDS, Catalog, File, Progress, Shelf
from twyman.store.events.columns import Columns, Sponsor
from twyman.store.events.inbox import Queue, Queued
from twyman.store.events.wire import Batch, Event

ROUND_BYTES = 8 * 2**20

_decode = msgspec.json.Decoder(Batch).decode


@dataclass
class Round:
    after: int  # the log's position before
    compacted: int  # its position now
    full: bool = False  # so more may be waiting
    counts: dict[str, Counter[str]] = field(default_factory=lambda: defaultdict(Counter))  # by environment
    tables: list[tuple[str, str, pa.Table]] = field(default_factory=list)  # environment, kind and new rows
    shelves: set[Shelf] = field(default_factory=set)  # that gained a file
    earlier: list["Round"] = field(default_factory=list)  # of any server, that subscribers have yet to get
    erasures: int = 0  # so far, by any server of a shared log


def day_of(seconds: float) -> str:
    return datetime.fromtimestamp(seconds, UTC).date().isoformat()


def compact(catalog: Catalog, inbox: Queue, with_tables: bool) -> Round:
    compacted = catalog.compacted(inbox.name)
    rejected: Counter[str] = Counter()
    while requests := inbox.after(inbox.done_through(compacted), ROUND_BYTES):
        position = inbox.position_after(compacted, requests)
        done = Round(compacted, position, sum(len(text) for _, _, text in requests) >= ROUND_BYTES)
        try:
            added, columns = _stage(catalog, requests, done, with_tables)
        except sifting.NOT_THE_EVENTS:
            raise
        except Exception:
            if not (found := sifting.set_aside(inbox, requests, partial(_rehearse, catalog))):
                raise
            rejected += found
            continue
        catalog.commit(added, columns=columns, progress=Progress(inbox.name, position, [each[0] for each in requests]))
        done.shelves = {file.shelf for file in added}
        for environment, count in rejected.items():
            done.counts[environment]["rejected"] = count
        return done
    return Round(compacted, compacted)


def _rehearse(catalog: Catalog, requests: Sequence[Queued]) -> None:
    try:
        _stage(catalog, requests, Round(0, 0), with_tables=True)
    finally:
        catalog.settle()


def _stage(
    catalog: Catalog, requests: Sequence[Queued], done: Round, with_tables: bool
) -> tuple[list[File], dict[tuple[str, str], Columns]]:
    """The files and columns to commit. Their counts and rows join `done`."""
    by_environment: dict[str, list[Batch]] = defaultdict(list)
    for _, environment, text in requests:
        by_environment[environment].append(_decode(text))
    added: list[File] = []
    columns: dict[tuple[str, str], Columns] = {}
    for environment, batches in by_environment.items():
        events, origins = _new_events(catalog, environment, batches, added)
        done.counts[environment].update(
            stored=len(events), duplicates=sum(len(b.events) for b in batches) - len(events)
        )
        for (kind, day, sponsor), places in _sorted_out(events, batches, origins).items():
            known = columns.get((environment, kind)) or catalog.columns(environment, kind)
            columns[environment, kind] = known
            table = known.widen(rows.table(kind, [events[p] for p in places], batches, origins[places]), sponsor)
            added += parquet.write(catalog, Shelf(environment, kind, day), table.schema, [table])
            done.tables += [(environment, kind, table.select(rows.schema(kind).names))] if with_tables else []
    return added, columns


def _new_events(
    catalog: Catalog, environment: str, batches: Sequence[Batch], added: list[File]
) -> tuple[list[Event], NDArray[np.intp]]:
    """The events that were not stored before, and the batch of each. Their ids join `added`."""
    events = [event for batch in batches for event in batch.events]
    origins = np.repeat(np.arange(len(batches)), [len(batch.events) for batch in batches])
    runs = [catalog.local(file) for file in catalog.files(environment=environment, kind=IDS)]
    places, digests = seen.unseen([str(event.id) for event in events], runs)
    if len(digests):
        shelf = Shelf(environment, IDS, day_of(max(batch.received_at for batch in batches)))
        path = catalog.staged(shelf)
        added.append(File(path.name, shelf, len(digests), path.write_bytes(digests.tobytes())))
    return [events[place] for place in places.tolist()], origins[places]


def _sorted_out(
    events: Sequence[Event], batches: Sequence[Batch], origins: NDArray[np.intp]
) -> dict[tuple[str, str, Sponsor], list[int]]:
    """The places of the events, by kind, day of receipt and kind of key."""
    groups: dict[tuple[str, Sponsor], dict[type[Event], list[int]]] = defaultdict(lambda: defaultdict(list))
    of_batch = [groups[day_of(batch.received_at), "public" if batch.public else "private"] for batch in batches]
    for place, (event, origin) in enumerate(zip(events, origins.tolist(), strict=True)):
        of_batch[origin][type(event)].append(place)
    return {
        (rows.KINDS[type_], day, sponsor): places
        for (day, sponsor), by_type in sorted(groups.items())
        for type_, places in by_type.items()
    }
