"""Events as Arrow tables, with their times corrected."""

from collections.abc import Sequence
from operator import attrgetter

import msgspec
import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from twyman.store.events.wire import Batch, Dropped, Event, Exposure, Link, Track

TOLERATED_SKEW = 5.0  # seconds. Less may be the network's delay, and correcting that would reorder close events

KINDS: dict[type[Event], str] = {Exposure: "exposures", Track: "events", Link: "identities", Dropped: "drops"}
BAGS = {"exposures": "attributes", "events": "properties"}  # the column that holds them all, as JSON
INSTANT = pa.timestamp("us", "UTC")

_TEXT = pa.string()
_OWN_FIELDS = {
    "exposures": {
        "experiment": _TEXT,
        "variant": _TEXT,
        "version": pa.int64(),
        "warm_up": pa.bool_(),
        "anonymous_id": _TEXT,
    },
    "events": {"event": _TEXT, "value": pa.float64(), "stream": _TEXT, "sequence": pa.int64(), "anonymous_id": _TEXT},
    "identities": {"alias": _TEXT},
    "drops": {"count": pa.int64()},
}


def schema(kind: str) -> pa.Schema:
    """The columns that every file of this kind has."""
    fields = {"user_id": _TEXT, "timestamp": INSTANT, **_OWN_FIELDS[kind]}
    fields |= {"user_agent": _TEXT} if kind == "exposures" else {}
    fields |= {"event_id": _TEXT, "original_timestamp": INSTANT, "sent_at": INSTANT, "received_at": INSTANT}
    fields |= {"future_time": pa.bool_()} | ({BAGS[kind]: _TEXT} if kind in BAGS else {})
    return pa.schema(fields)


def table(kind: str, events: Sequence[Event], batches: Sequence[Batch], origins: NDArray[np.intp]) -> pa.Table:
    """`origins` gives the batch of each event."""
    fields = {"user_id": "unit", "event_id": "id"} | {name: name for name in _OWN_FIELDS[kind]}
    columns = {name: list(map(attrgetter(field), events)) for name, field in fields.items()}
    if kind == "exposures":
        columns["user_agent"] = pa.array([batch.user_agent for batch in batches], _TEXT).take(origins)
    if kind in BAGS:
        encode = msgspec.json.Encoder().encode
        columns[BAGS[kind]] = [encode(bag) if bag else None for bag in map(attrgetter(BAGS[kind]), events)]
    original = np.array([event.time for event in events], float)
    sent = np.array([batch.sent_at for batch in batches], float)[origins]
    received = np.array([batch.received_at for batch in batches])[origins]
    return pa.table(columns | _times(original, sent, received), schema(kind))


def _times(
    original: NDArray[np.float64], sent: NDArray[np.float64], received: NDArray[np.float64]
) -> dict[str, pa.Array]:
    """A time that is absent is NaN, which fails every comparison."""
    skew = received - sent
    corrected = np.where(np.abs(skew) > TOLERATED_SKEW, np.maximum(original + skew, 0), original)
    future = corrected > received + TOLERATED_SKEW
    corrected = np.where(future | np.isnan(original), received, corrected)
    times = {"timestamp": corrected, "original_timestamp": original, "sent_at": sent, "received_at": received}
    return {name: _instants(seconds) for name, seconds in times.items()} | {"future_time": pa.array(future)}


def _instants(seconds: NDArray[np.float64]) -> pa.Array:
    return pa.array(np.rint(np.nan_to_num(seconds) * 1e6).astype(np.int64), INSTANT, mask=np.isnan(seconds))
