"""Which selections are tallied in one pass over the events, and how that pass tells them apart."""

import itertools
import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

from sqlglot import exp

from twyman.query import sql
from twyman.query.events import Labelled
from twyman.query.formula import Measure, Selection
from twyman.query.sql import col

EVENTS_A_PASS = 6_000_000  # a small hash table is quicker for each row, and takes less memory
MOST_PASSES = 5  # over a larger log the passes grow instead, since each reads the codes of every event
LABELS_A_PASS = 256


def passes(measures: Sequence[Measure], sources: Mapping[str, Labelled]) -> Iterator[list[Selection]]:
    """The selections of one pass test the same columns, over the same window, and need the same values."""
    values: dict[Selection, set[str | None]] = {}
    for measure in measures:
        assert measure.selection is not None
        values.setdefault(measure.selection, {None}).add(measure.value)
    families: dict[object, list[Selection]] = {}
    for each, needed in values.items():
        tested = tuple(name for name, _ in each.filter.codes), each.filter.flags
        families.setdefault((each.source, tested, each.delay, each.window, frozenset(needed)), []).append(each)
    for family in families.values():
        yield from _divided(family, sources[family[0].source])


def _divided(family: Sequence[Selection], source: Labelled) -> Iterator[list[Selection]]:
    """Neighbouring codes go together, so that a range picks out a pass's events."""
    ordered = sorted(family, key=lambda each: [sorted(codes) for _, codes in each.filter.codes])
    room = math.inf if source.is_distributed else max(EVENTS_A_PASS, source.rows / MOST_PASSES)
    taken: list[Selection] = []
    events = 0.0
    for _, alike in itertools.groupby(ordered, key=lambda each: each.filter.codes[:1]):
        whole = list(alike)
        for part in (whole[first : first + LABELS_A_PASS] for first in range(0, len(whole), LABELS_A_PASS)):
            more = sum(source.expected_rows(each.filter) for each in part)
            if taken and (events + more > room or len(taken) + len(part) > LABELS_A_PASS):
                yield taken
                taken, events = [], 0.0
            taken, events = taken + part, events + more
    yield taken


@dataclass(frozen=True)
class Labelling:
    labels: Sequence[int]  # of the selections
    label: sql.Expr  # of an event
    tests: Sequence[sql.Expr] = ()
    joins: Sequence[exp.Join] = ()


def labelling(selections: Sequence[Selection]) -> Labelling:
    tested = [name for name, _ in selections[0].filter.codes]
    if not tested:
        return Labelling([0], sql.cast(sql.lit(0), "int"))
    passing = [[sorted(codes) or [0] for _, codes in each.filter.codes] for each in selections]  # 0 is out of range
    ranges = [
        (max(1, min(each[n][0] for each in passing)), max(each[n][-1] for each in passing)) for n in range(len(tested))
    ]
    in_range: list[sql.Expr] = [col(name).between(*ends) for name, ends in zip(tested, ranges, strict=True)]

    # One integer key lets the engine index an array instead of hashing. Within the ranges it is unambiguous.
    strides = [math.prod(high + 1 for _, high in ranges[place + 1 :]) for place in range(len(tested))]
    is_small = strides[0] * (ranges[0][1] + 1) < 2**31
    terms = zip(tested, strides, strict=True)
    key = sql.total([sql.cast(col(name), "int" if is_small else "bigint") * stride for name, stride in terms])
    keys = [[sum(map(int.__mul__, codes, strides)) for codes in itertools.product(*each)] for each in passing]

    own = [each[0] for each in keys]
    if is_small and sum(map(len, keys)) == len(set(own)):  # the key is itself a label, which spares a join
        are_all = {*own} == {*_keys_within(ranges, strides, len(own))}
        return Labelling(own, key, in_range if are_all else [*in_range, sql.among(key.copy(), own)])
    rows = [(each, label) for label, several in enumerate(keys) for each in several]
    lookup = sql.join(sql.values("labels", ["codes", "label"], rows), key.eq(col("codes")))
    return Labelling(range(len(selections)), col("label"), in_range, [lookup])


def _keys_within(ranges: Sequence[tuple[int, int]], strides: Sequence[int], most: int) -> Iterator[int]:
    """No more than it takes to tell that there are over `most`."""
    every = itertools.product(*(range(low, high + 1) for low, high in ranges))
    return (sum(map(int.__mul__, codes, strides)) for codes in itertools.islice(every, most + 1))
