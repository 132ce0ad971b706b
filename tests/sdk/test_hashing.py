import math
from collections import Counter

import pytest

from twyman_sdk.hashing import boundaries, bucket, choose

HALVES = {"a": 50, "b": 50}


@pytest.mark.parametrize(
    ("unit", "expected"), [("0", 4465), ("user-1", 2743), ("é", 9180), ("用户", 5983), ("😀", 1622)]
)
def test_buckets_never_change(unit, expected):
    assert bucket("salt", unit) == expected


def test_an_integer_is_its_decimal_text():
    assert (bucket("salt", 0), bucket("salt", -42)) == (4465, bucket("salt", "-42"))


def test_unicode_is_not_normalised():
    assert bucket("salt", "e\u0301") != bucket("salt", "\u00e9")


@pytest.mark.parametrize("unit", [None, 1.0, True, b"a"])
def test_a_unit_of_another_type_is_refused(unit):
    with pytest.raises(TypeError, match="text or an integer"):
        bucket("salt", unit)


@pytest.mark.parametrize(
    ("salt", "unit", "cause"),
    [("s", "", "empty"), ("s", "a\0", "NUL"), ("s", "\ud83d", "surrogate"), ("a:b", "c", "':'")],
)
def test_text_that_other_languages_would_hash_differently_is_refused(salt, unit, cause):
    with pytest.raises(ValueError, match=cause):
        bucket(salt, unit)


@pytest.mark.parametrize(
    ("weights", "expected"),
    [
        ([90, 10], [9000, 10_000]),
        ([1, 1, 1], [3333, 6667, 10_000]),
        ([0, 0.1, 0, 0.2], [0, 3333, 3333, 10_000]),
        ([1, 31], [313, 10_000]),  # 312.5 rounds up
    ],
)
def test_boundaries(weights, expected):
    assert boundaries(weights) == expected


@pytest.mark.parametrize("weights", [[], [0, 0], [2, -1], [1, math.nan], [1, math.inf]])
def test_weights_that_split_nothing_are_refused(weights):
    with pytest.raises(ValueError, match="split nothing"):
        boundaries(weights)


def test_a_range_holds_its_first_bucket_and_not_the_next_ones():
    assert choose("salt", "0", {"a": 4466, "b": 5534}) == "a"
    assert choose("salt", "0", {"a": 4465, "unused": 0, "b": 5535}) == "b"


def test_units_split_by_weight():
    counts = Counter(choose("salt", unit, {"a": 90, "unused": 0, "b": 10}) for unit in range(20_000))
    assert counts == {"a": pytest.approx(18_000, abs=170), "b": pytest.approx(2000, abs=170)}


def test_two_salts_split_independently():
    agreeing = sum(choose("one", unit, HALVES) == choose("two", unit, HALVES) for unit in range(20_000))
    assert agreeing == pytest.approx(10_000, abs=280)
