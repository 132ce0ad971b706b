"""What a worker does to count the collector's recent traffic, and to split its ids with the SDK's own hash."""

from collections.abc import Iterable, Mapping
from datetime import datetime

import numpy as np
import pyarrow.compute as pc
import pyarrow.dataset as ds

from twyman.lifecycle.aa_record import Traffic
from twyman.lifecycle.health import FEWEST_UNITS
from twyman.service.workers import Progress
from twyman.stats.srm import chi_square_p
from twyman_sdk.hashing import BUCKETS, bucketer

MOST_UNITS = 1_000_000

_UNITS_A_SLICE = 20  # at least, for the chi-square approximation to hold far into its tail


def measure(logs: Mapping[str, str], since: datetime, salt: str, progress: Progress) -> Traffic:
    """`logs` has the folder of each kind of row."""
    recent = {
        kind: ds.dataset(folder).filter(ds.field("timestamp") >= since)
        for kind, folder in logs.items()
        if kind != "identities"
    }
    reports = recent.pop("drops").to_batches(columns=["count"]) if "drops" in recent else ()
    dropped = sum(sum(filter(None, batch["count"].to_pylist())) for batch in reports)
    ids: set[str] = set()
    for batch in (batch for rows in recent.values() for batch in rows.to_batches(columns=["user_id"])):
        ids.update(pc.unique(batch["user_id"]).drop_null().to_pylist())
        if len(ids) >= MOST_UNITS:
            break
    events = sum(rows.count_rows() for rows in recent.values())
    return Traffic(salt, len(ids), events, dropped, *split(ids, salt))


def split(ids: Iterable[str], salt: str) -> tuple[tuple[int, ...], float | None]:
    """The two halves, and the p-value that they and the narrow slices that a ramp takes are all even."""
    counts = np.bincount(np.fromiter(map(bucketer(salt), ids), int), minlength=BUCKETS)
    halves = counts.reshape(2, -1).sum(1)
    if counts.sum() < FEWEST_UNITS:
        return tuple(halves.tolist()), None
    slices = counts.reshape(100 if counts.sum() >= 100 * _UNITS_A_SLICE else 10, -1).sum(1)
    smallest = min(chi_square_p(each[None], np.ones((1, len(each)))) or 0.0 for each in (halves, slices))
    return tuple(halves.tolist()), min(2 * smallest, 1.0)
