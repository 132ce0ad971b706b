"""Who is in which arm of one run, and which other ids are theirs. Times are microseconds since 1970."""

import numpy as np

from twyman.lifecycle.alarms import Arrivals
from twyman.query.identities import MOST_LINKS
from twyman.service.watching.clusters import Membership
from twyman.service.watching.index import Index
from twyman.stats.moments import Array, Moments

SECOND = 10**6
EXPOSURE = np.dtype(
    [
        ("id", "i8"),
        ("arm", "i1"),
        ("warm_up", "?"),
        ("time", "i8"),
        ("received", "i8"),
        ("is_excluded", "?"),  # by its segment
        ("cluster", "i8"),
    ]
)
MEASURED, WARMING, MIXED, TESTER = 1, 2, 4, 8

_UNIT = np.dtype([("arm", "i1"), ("marks", "i1"), ("time", "i8")])
_MARKS = np.arange(2 * TESTER)


class Links:
    """An environment's pairs of ids that are one person."""

    def __init__(self) -> None:
        self._others = Index(np.int64)

    def add(self, first: Array, second: Array) -> None:
        pairs = np.unique(np.stack([np.r_[first, second], np.r_[second, first]], 1), axis=0)
        # One link too many is enough to know a hub by, and a placeholder may have millions.
        rank = np.arange(len(pairs)) - np.searchsorted(pairs[:, 0], pairs[:, 0])
        pairs = pairs[(rank <= MOST_LINKS) & ~self._is_hub(pairs[:, 0])]
        places, known = self._others.find(pairs[:, 0])
        new = np.delete(pairs, places[known == pairs[places, 1]], 0)
        self._others.add(new[:, 0], new[:, 1])

    def of(self, ids: Array) -> tuple[Array, Array]:
        """The place of an id, and an id that is linked to it. A shared device or a placeholder links nobody."""
        sound = np.flatnonzero(~self._is_hub(ids))
        places, others = self._others.find(ids[sound])
        kept = ~self._is_hub(others)
        return sound[places[kept]], others[kept]

    def _is_hub(self, ids: Array) -> Array:
        distinct, places = np.unique(ids, return_inverse=True)
        return np.bincount(self._others.find(distinct)[0], minlength=len(distinct))[places] > MOST_LINKS


class Roster:
    def __init__(self, arms: int, *, is_clustered: bool = False) -> None:
        self.clusters = Membership(arms) if is_clustered else None
        self.origin: int | None = None  # when the first exposure was received
        self.arrivals = no_arrivals(arms)
        self._arms = arms
        self._own, self._linked = Index(np.int32), Index(np.int32)
        self._room = np.zeros(0, _UNIT)
        self._counts = np.zeros((len(_MARKS), arms), int)

    @property
    def units(self) -> Array:
        """Each one's first arm and time, and its marks."""
        return self._room[: len(self._own)]

    def counts(self, marked: int = MEASURED | WARMING) -> Array:
        """By arm, without testers and units that saw several variants."""
        return np.asarray(self._counts[(_MARKS < MIXED) & (_MARKS & marked > 0)].sum(0))

    def entrants(self, until: float, below: int = TESTER) -> Array:
        """By arm, of those whose marks are below this one."""
        units = self.units
        return np.bincount(units["arm"][(units["time"] <= until) & (units["marks"] < below)], minlength=self._arms)

    def find(self, ids: Array) -> Array:
        """Each id's unit, or -1."""
        own = self._own.get(ids)
        return np.where(own < 0, self._linked.get(ids), own)

    def enrol(self, exposures: Array, *, may_switch: bool = False) -> Array:
        """Returns the ids that had no unit. One that may switch variants counts under its first."""
        exposures = exposures[np.argsort(exposures["time"], kind="stable")]
        unknown = exposures[self._own.get(exposures["id"]) < 0]
        first = unknown[np.unique(unknown["id"], return_index=True)[1]]
        strangers: Array = first["id"][self._linked.get(first["id"]) < 0]
        self._admit(first)
        self.dismiss(first["id"][first["is_excluded"]])
        units = self._own.get(exposures["id"])
        np.minimum.at(self._room["time"], units, exposures["time"])
        is_mixed = (self._room["arm"][units] != exposures["arm"]) & (not may_switch)
        self._mark(units, np.where(exposures["warm_up"], WARMING, MEASURED) | is_mixed * MIXED)
        return strangers

    def dismiss(self, testers: Array) -> None:
        _, units = self._own.find(testers)
        self._mark(units, np.full(len(units), TESTER))

    def spread(self, ids: Array, links: Links) -> Array:
        """Gives these ids' units to the ids that are linked to them and have none. Returns those."""
        reached = [np.empty(0, np.int64)]
        while len(ids := ids[self.find(ids) >= 0]):
            places, others = links.of(ids)
            is_new = self.find(others) < 0
            others, first = np.unique(others[is_new], return_index=True)
            self._linked.add(others, self.find(ids[places[is_new][first]]).astype(np.int32))
            reached.append(ids := others)
        return np.concatenate(reached)

    def _admit(self, first: Array) -> None:
        if not len(first):
            return
        held = len(self._own)
        if held + len(first) > len(self._room):
            self._room = np.concatenate([self._room, np.zeros(held // 2 + len(first), _UNIT)])
        self._own.add(first["id"], np.arange(held, held + len(first), dtype=np.int32))
        new = self.units[held:]
        new["arm"], new["time"] = first["arm"], first["time"]
        np.add.at(self._counts[0], first["arm"], 1)
        if self.clusters:
            self.clusters.admit(first["cluster"], first["arm"])

        self.origin = min(int(first["received"].min()), self.origin or 2**63)
        self.arrivals = with_arrivals(self.arrivals, first, first["arm"])

    def _mark(self, units: Array, marks: Array) -> None:
        changed = np.unique(units)
        np.subtract.at(self._counts, (self._room["marks"][changed], self._room["arm"][changed]), 1)
        np.bitwise_or.at(self._room["marks"], units, marks.astype(np.int8))
        np.add.at(self._counts, (self._room["marks"][changed], self._room["arm"][changed]), 1)


def no_arrivals(arms: int) -> Arrivals:
    return Arrivals(moments_by_arm(np.empty((0, 1)), np.empty(0), arms), np.full(arms, -np.inf))


def with_arrivals(before: Arrivals, rows: Array, arm: Array) -> Arrivals:
    delays = moments_by_arm((rows["received"] - rows["time"])[:, None] / SECOND, arm, len(before.latest))
    both = Moments.concatenate([each.reshape(1, -1) for each in (before.delays, delays)], 0)
    latest = before.latest.copy()
    np.maximum.at(latest, arm, rows["time"] / SECOND)
    return Arrivals(both.pool(0).reshape(-1), latest)


def moments_by_arm(values: Array, arm: Array, arms: int) -> Moments:
    """From one row a unit."""
    width = values.shape[1]
    found = Moments(*(np.zeros((arms, *[width] * order)) for order in range(4)))
    for each in np.flatnonzero(np.bincount(arm.astype(int))):
        own = Moments.of(values[arm == each], width)
        found.count[each], found.mean[each] = own.count, own.mean
        found.second[each], found.third[each] = own.second, own.third
    return found
