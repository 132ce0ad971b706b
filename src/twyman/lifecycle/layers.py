"""Room in a layer."""

from collections.abc import Iterable

from twyman.lifecycle.served import Ranges
from twyman_sdk.hashing import BUCKETS, buckets_in


def resize(held: Ranges, taken: Iterable[Ranges], share: float) -> Ranges | None:
    """Buckets that make up the share: those that are held, then the lowest free ones. None if too few are free."""
    free = set(range(BUCKETS)).difference(*map(_buckets, taken))
    own, wanted = _buckets(held), buckets_in(share)
    if wanted > len(free):
        return None
    chosen = set(sorted(free, key=lambda bucket: (bucket not in own, bucket))[:wanted])
    firsts = sorted(bucket for bucket in chosen if bucket - 1 not in chosen)
    ends = sorted(bucket + 1 for bucket in chosen if bucket + 1 not in chosen)
    return tuple(zip(firsts, ends, strict=True))


def _buckets(ranges: Ranges) -> set[int]:
    return {bucket for first, end in ranges for bucket in range(first, end)}
