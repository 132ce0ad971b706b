"""A run's scorecard for a page or an export. It stays packed, and only the part that is shown is built."""

import zlib
from collections.abc import Callable
from dataclasses import dataclass
from datetime import datetime

from msgspec import Raw, Struct, msgpack

from twyman.lifecycle.course import Incident
from twyman.lifecycle.run import Run
from twyman.scorecard import Scorecard
from twyman.service import aborted
from twyman.service.installation import Installation
from twyman.service.mistakes import FieldError
from twyman.service.packing import unpack
from twyman.service.platform import Actor, Platform
from twyman.service.refusals import NotFoundError
from twyman.service.scorecards import aborts_since, place_of
from twyman.service.workers import Progress
from twyman.store import runs
from twyman.store import scorecards as store


class _Row(Struct):
    """Enough of a result to choose it by."""

    metric: str
    segment: dict[str, str] | None


@dataclass(frozen=True)
class Shown:
    key: str
    run: int  # 0 for an experiment that was never started here
    computed_at: datetime
    packed: bytes  # compressed
    aborts: tuple[Incident, ...] = ()  # since it was computed
    is_full: bool = True
    is_revealed: bool = False

    def whole(self) -> Scorecard:
        return self._card(zlib.decompress(self.packed))

    def totals(self) -> Scorecard:
        """Only the first metric keeps its segments, so that the glossary has their terms."""
        return self._part(lambda row, first: row.segment is None or row.metric == first.metric)

    def of_metric(self, name: str) -> Scorecard:
        return self._part(lambda row, _: row.metric == name)

    def _part(self, keep: Callable[[_Row, _Row], bool]) -> Scorecard:
        parts = msgpack.decode(zlib.decompress(self.packed), type=dict[str, Raw])
        rows = msgpack.decode(parts["results"], type=list[_Row])
        whole = msgpack.decode(parts["results"], type=list[Raw])
        kept = [each for row, each in zip(rows, whole, strict=True) if keep(row, rows[0])]
        return self._card(msgpack.encode({**parts, "results": kept}))

    def _card(self, packed: bytes) -> Scorecard:
        return aborted.overtaken(unpack(packed), self.aborts)


def stored(
    platform: Platform, environment: str, key: str, version: int | None = None, *, full: bool = True
) -> Shown | None:
    """The newest with every metric and segment, unless there is none, or a later check has blocked the run."""
    with platform.database.reading() as connection:
        run = _chosen(key, runs.of(connection, environment, key), version)
        place = place_of(environment, key, run)
        headline = store.standing(connection, place).headline
        full = full and not (headline and headline.health == "block")
        found = store.newest(connection, place, full=full) or store.newest(connection, place, full=False)
    if not found:
        return None
    [kept] = found
    return Shown(key, place.run, kept.computed_at, kept.packed, aborts_since(run, kept.computed_at), kept.is_full)


def revealing(
    here: Installation, actor: Actor, key: str, version: int | None, reason: str
) -> Callable[[Progress], Shown]:
    """The work that shows blocked or blind results. It writes to the audit log first, and stores no scorecard."""
    if not reason:
        raise FieldError({"reason": "Say why you need to see them. The audit log keeps it."})
    with here.platform.database.reading() as connection:
        run = place_of(actor.environment, key, _chosen(key, runs.of(connection, actor.environment, key), version)).run

    def work(progress: Progress) -> Shown:
        progress("Analysing every metric")
        now = here.platform.clock()
        packed = here.reports.report(actor, key, format="msgpack", run=run or None, reveal=True, reason=reason)
        return Shown(key, run, now, zlib.compress(packed), is_revealed=True)

    return work


def _chosen(key: str, found: list[Run], version: int | None) -> Run | None:
    if version and version > len(found):
        raise NotFoundError(f"{key} has no run {version}.")
    return found[(version or 0) - 1] if found else None
