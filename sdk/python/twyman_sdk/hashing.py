"""Which variant a unit gets. Every SDK, the server and the simulator must agree with this file."""

import math
from bisect import bisect_right
from collections.abc import Callable, Iterable, Mapping
from functools import lru_cache
from hashlib import sha256
from itertools import accumulate
from numbers import Integral
from struct import Struct
from uuid import UUID

HASH_VERSION = 1
GROUPS_HASH_VERSION = 2  # the same hash, over groups. An SDK that knows only units must not evaluate such an entry
BUCKETS = 10_000
LONGEST_UNIT = 1_000  # characters

_first_word: Callable[[bytes], tuple[int]] = Struct(">I").unpack_from


def bucket(salt: str, unit: str | int) -> int:
    """The first four bytes of SHA-256 over `salt:unit`, big-endian, modulo 10,000.

    `42` and `"42"` are one unit. Unicode is not normalised, since languages and databases would do it differently.
    """
    return bucketer(salt)(unit_text(unit))


@lru_cache(maxsize=256)
def bucketer(salt: str) -> Callable[[str], int]:
    """`bucket` for one salt, over units that `unit_text` has passed."""
    if ":" in salt:
        raise ValueError(f"The salt {salt!r} holds ':', which separates it from the unit. Use another character.")
    start = sha256(_encoded(f"{salt}:")).copy  # a copy is cheaper than a new hash

    def bucket_of(unit: str) -> int:
        state = start()
        state.update(unit.encode())
        return _first_word(state.digest())[0] % BUCKETS

    return bucket_of


def buckets_in(share: float) -> int:
    # Halves round up, as in JavaScript; Python's `round` would send them to the even side.
    return math.floor(share * BUCKETS + 0.5)


def boundaries(weights: Iterable[float]) -> list[int]:
    """For each weight in turn, the first bucket past its range."""
    shares = list(weights)
    totals = list(accumulate(shares))
    if not shares or min(shares) < 0 or not 0 < totals[-1] < math.inf:
        raise ValueError(f"The weights {shares} split nothing. Use finite numbers from 0 up, with one above 0.")
    return [buckets_in(total / totals[-1]) for total in totals]


def choose(salt: str, unit: str | int, weights: Mapping[str, float]) -> str:
    """The variant whose range holds the unit's bucket. Ranges follow the order of `weights`."""
    return list(weights)[bisect_right(boundaries(weights.values()), bucket(salt, unit))]


def unit_text(unit: object) -> str:
    if isinstance(unit, str):
        if not unit or "\0" in unit:
            raise ValueError(f"The unit {unit!r} is empty or holds NUL. Pass an id such as 'user-1'.")
        if len(unit) > LONGEST_UNIT:
            raise ValueError(f"The unit {unit[:20]!r}... has over {LONGEST_UNIT} characters. Pass a shorter id.")
        if not unit.isascii():
            _encoded(unit)
        return unit
    if isinstance(unit, Integral) and not isinstance(unit, bool):
        return str(int(unit))
    if isinstance(unit, UUID):
        return str(unit)
    raise TypeError(f"The unit {unit!r} is a {type(unit).__name__}, whose spelling varies. Pass text or an integer.")


def _encoded(text: str) -> bytes:
    try:
        return text.encode()
    except UnicodeEncodeError:
        raise ValueError(f"{text!r} holds a lone surrogate. Pass valid text.") from None
