"""Good input, damaged in a few places.

Each run is the same, and short. `FUZZ=100 pytest tests/fuzz` tries 100 times as many cases, and new ones each time.
"""

import json
import os
from contextlib import suppress
from copy import deepcopy
from random import Random

from twyman.errors import InputError

TIMES = int(os.environ.get("FUZZ", "0"))

# None of these is an address, so nothing that is built from them can make a server call out.
TEXTS = [
    "", " ", "\0", "a\0b", "\ud800", "x\udcff", "\n", "a\nb", "\t", "\ufeff", "\u202e", "é", "İ", "ß", "😀", "²", "٣",
    "'", '"', "\\", "%", "%s", "{}", "{0}", "${X}", "[", "[/b]", "<b>", ",", "=", "a=b", ".", "..", "a/b", "*", "-",
    "0", "-0", "1", "-1", "0.5", "1,5", "1_0", "007", "0x1f", "1e308", "1e999", "1e-320", "nan", "inf", "-inf",
    "2147483648", "9223372036854775808", "9" * 400, "9" * 5000, "0%", "100%", "1e-300%", "1e300%", "null", "true",
    "0s", "0.0000001s", "0.001s", "1s", "3660d", "0001-01-01", "1970-01-01", "2199-12-31", "9999-12-31T23:59:59-23:59",
    "0001-01-01T00:00+23:59", "2026-02-30", "2026-03-29T02:30", "[1]", '{"a": "\\ud800"}', '"\\u0000"', "x" * 300,
    "x" * 3000, "control", "utf-16", "rot13", "idna",
]  # fmt: skip
NUMBERS = [0, 1, -1, 2, 0.5, -0.0, 1e-320, 1e-200, 1e200, 1.7e308, -1.7e308, 2**31, 2**53 + 1, 2**63, -(2**64), 10**400]
NUMBERS += [float("nan"), float("inf")]
OTHERS = [None, True, False, [], {}, [[]], [None], [{}], {"": None}, {"a": {"b": 1}}, ["a", "a"], [1, "a"]]
PIECES = [bytes([each]) for each in b"\0\n\r\t \"'\\,;|:-#&*!%[]{}<>?=.0e\xff\xc3"]
PIECES += [b"\r\n", b"\n\n", b"\xef\xbb\xbf", b"\xff\xfe", b"\\u0000", b"\\ud800", b"&a ", b"*a", b"<<: ", b"---\n"]
PIECES += [b"sep=", b'sep="\n', b"Total", b"null", b"NaN", b"1e999", b"9" * 5000, b"[" * 2000, b'{"a":' * 2000]


def cases(count):
    """A generator of random numbers for each case."""
    first = Random().getrandbits(48) if TIMES else 0
    return (Random(first + number) for number in range(count * (TIMES or 1)))


def survives(read, given):
    """What was read, or None if it was refused. Any other error fails the test, and shows the input."""
    try:
        with suppress(InputError):
            return read(given)
    except BaseException as error:
        error.add_note(f"The input: {ascii(given)[:5000]}")
        raise


def odd(random, like=None):
    """Mostly of the same type as `like`, which gets further than a wrong type does."""
    alike = TEXTS if isinstance(like, str) else NUMBERS if isinstance(like, int | float) else OTHERS
    return deepcopy(random.choice(random.choice([alike, alike, alike, TEXTS, NUMBERS, OTHERS])))


def damaged(random, document, keys=()):
    """A copy with some values replaced, removed, moved or added. Added ones get one of `keys`."""
    document = deepcopy(document)
    for _ in range(random.choice([1, 1, 1, 2, 3])):
        if not (places := list(_places(document))):
            break
        (parent, key), (other, its_key) = random.choice(places), random.choice(places)
        match random.randrange(8):
            case 0:
                del parent[key]
            case 1:
                parent[key] = deepcopy(other[its_key])
            case 2 if isinstance(parent, dict):
                parent[random.choice(TEXTS)] = parent.pop(key)
            case 3 if isinstance(parent, dict):
                parent[random.choice(keys or TEXTS)] = odd(random, parent[key])
            case 2 | 3:
                parent.append(deepcopy(parent[key]))
            case _:
                parent[key] = odd(random, parent[key])
    return document


def _places(node):
    for key in node if isinstance(node, dict) else range(len(node)) if isinstance(node, list) else ():
        yield node, key
        yield from _places(node[key])


def scrambled(random, raw, pieces=PIECES):
    """With some bytes cut out, repeated or put in."""
    for _ in range(random.choice([1, 1, 2, 4])):
        start = random.choice([0, *(random.randint(0, len(raw)) for _ in range(7))])
        end = start + random.choice([0, 0, 0, 1, 1, 3, 20, len(raw)])
        raw = raw[:start] + random.choice([b"", raw[start:end] * 2, *random.choices(pieces, k=4)]) + raw[end:]
    return raw


def as_json(document):
    return json.dumps(document).encode()


def as_bytes(text):
    return text.encode(errors="surrogatepass")
