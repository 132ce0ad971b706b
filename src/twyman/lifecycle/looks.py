"""The official looks that a verdict rests on. A stored look never changes in silence."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from datetime import datetime

from twyman.wording import days

SAME_Z = 0.005  # a smaller change does not show in two decimals
KEPT_REVISIONS = 20
MOST_CHANGES = 12

_FINAL = ("ship", "abort")


@dataclass(frozen=True)
class Look:
    variant: str
    metric: str
    day: float
    units: int
    z: float  # positive in the direction of the metric's goal
    win_at: float | None
    harm_at: float


@dataclass(frozen=True)
class Revision:
    number: int
    time: datetime
    cause: str
    changes: tuple[str, ...]
    changed_verdict: bool

    def __str__(self) -> str:
        return f"Revision {self.number}, at {self.time:%Y-%m-%d %H:%M} UTC, follows {self.cause}. " + " ".join(
            self.changes
        )


@dataclass(frozen=True)
class Ledger:
    looks: tuple[Look, ...] = ()
    verdicts: tuple[tuple[str, str], ...] = ()  # each treatment's, when the looks were last taken
    revisions: tuple[Revision, ...] = ()  # the latest few

    @property
    def revision(self) -> int:
        return self.revisions[-1].number if self.revisions else 1


def revised(ledger: Ledger, looks: Sequence[Look], verdicts: Mapping[str, str], cause: str, now: datetime) -> Ledger:
    """`verdicts` has the treatments whose looks can be seen. The others' are kept as they are."""
    old, new = ({(each.variant, each.metric, each.day): each for each in found} for found in (ledger.looks, looks))
    kept = {at: each for at, each in old.items() if each.variant not in verdicts or _is_same(each, new.get(at))}
    moved = [(each, new.get(at)) for at, each in old.items() if at not in kept]
    turned = [
        f"The verdict on {variant} went from {was} to {verdicts[variant]}."
        for variant, was in ledger.verdicts
        if verdicts.get(variant, was) != was and (was in _FINAL or any(each.variant == variant for each, _ in moved))
    ]
    after = replace(
        ledger, looks=tuple((new | kept).values()), verdicts=tuple({**dict(ledger.verdicts), **verdicts}.items())
    )
    if not (moved or turned):
        return after
    revision = Revision(ledger.revision + 1, now, cause, (*turned, *_changes(moved)), bool(turned))
    return replace(after, revisions=(*ledger.revisions, revision)[-KEPT_REVISIONS:])


def _is_same(old: Look, new: Look | None) -> bool:
    return new is not None and new.units == old.units and abs(new.z - old.z) < SAME_Z


def _changes(moved: Sequence[tuple[Look, Look | None]]) -> Iterator[str]:
    for old, new in sorted(moved, key=lambda pair: -pair[0].day)[:MOST_CHANGES]:
        was = f"At day {days(old.day)}, {old.metric} in {old.variant} had z = {old.z:.2f} on {old.units:,} units"
        yield f"{was}, and now {f'has {new.z:.2f} on {new.units:,}' if new else 'is not looked at'}."
    if len(moved) > MOST_CHANGES:
        yield f"{len(moved) - MOST_CHANGES:,} earlier figures changed too."
