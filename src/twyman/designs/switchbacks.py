"""A switchback's blocks and their variants, as the SDKs draw them. Instants are microseconds since 1970."""

from bisect import bisect_right
from collections.abc import Iterable, Mapping
from datetime import timedelta
from urllib.parse import quote

from twyman.spec.designs.groups import Switchback
from twyman.spec.experiment import Experiment
from twyman_sdk.groups import block_text
from twyman_sdk.hashing import boundaries, bucketer

_TICK = timedelta(microseconds=1)


def as_salt(name: str) -> str:
    """Without ':' and '/', so that it differs from every salt that is derived from another."""
    return quote(name, safe="")


def salt_of(key: str, experiment: Experiment) -> str:
    """A server writes its run's own into the spec that it analyses."""
    return experiment.salt or as_salt(key)


def block_of(design: Switchback, instant: int) -> int:
    return (instant - design.offset // _TICK) // (design.block // _TICK)


def start_of(design: Switchback, block: int) -> int:
    return block * (design.block // _TICK) + design.offset // _TICK


def whole_blocks(design: Switchback, start: int, end: int) -> range:
    return range(block_of(design, start - 1) + 1, block_of(design, end))


def schedule(salt: str, weights: Mapping[str, float], blocks: Iterable[int], group: str | None = None) -> list[str]:
    """Each block's variant. `weights` are the experiment's `variants`, in their order, and `group` a value of `by`."""
    names, ends, bucket = list(weights), boundaries(weights.values()), bucketer(salt)
    return [names[bisect_right(ends, bucket(block_text(block, group)))] for block in blocks]
