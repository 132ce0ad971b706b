"""What the watch's process does."""

from collections.abc import Iterator, Mapping, Sequence
from datetime import datetime, timedelta

import pyarrow as pa

from twyman.lifecycle.alarms import WINDOWS
from twyman.lifecycle.vitals import Vitals
from twyman.service.watching.plans import Plan
from twyman.service.watching.scene import KINDS, Scene, microseconds
from twyman.store.events import rows

_ROWS_AT_ONCE = 200_000


class Follower:
    def __init__(self) -> None:
        self._scenes: dict[str, Scene] = {}

    def rebuild(self, environment: str, plans: Mapping[str, Plan], paths: Mapping[str, str], since: datetime) -> None:
        """From the log's files: every exposure and link, and the events of the windows that were open at `since`."""
        self.forget(environment)
        earliest = since - timedelta(seconds=max(WINDOWS))
        scene = Scene(microseconds(earliest))
        scene.follow(plans)
        for kind in filter(paths.__contains__, KINDS):
            for table in _tables(paths[kind], kind, earliest):
                scene.take(kind, table)
        self._scenes[environment] = scene

    def advance(
        self,
        environment: str,
        plans: Mapping[str, Plan] | None,
        tables: Sequence[tuple[str, pa.Table]],
        now: datetime,
        thorough: bool,
    ) -> dict[str, Vitals] | None:
        """`plans` is None unless they have changed. None comes back when the process must rebuild."""
        if (scene := self._scenes.get(environment)) is None or (plans and not scene.can_follow(plans)):
            return None
        if plans is not None:
            scene.follow(plans)
        for kind in KINDS:
            if own := [table for each, table in tables if each == kind]:
                scene.take(kind, pa.concat_tables(own))
        return scene.look(microseconds(now), thorough=thorough)

    def forget(self, environment: str) -> None:
        self._scenes.pop(environment, None)


def _tables(folder: str, kind: str, earliest: datetime) -> Iterator[pa.Table]:
    import pyarrow.dataset as ds  # here, since it is heavy and the server imports this module too

    dataset = ds.dataset(folder, rows.schema(kind))
    wanted = ds.field("received_at") >= earliest if kind == "events" else None
    held, size = [], 0
    for batch in dataset.to_batches(filter=wanted, batch_readahead=1, fragment_readahead=1):
        held.append(batch)
        if (size := size + len(batch)) >= _ROWS_AT_ONCE:
            yield pa.Table.from_batches(held)
            held, size = [], 0
    if size:
        yield pa.Table.from_batches(held)
