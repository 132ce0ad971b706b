"""Step 2b: labelled events to one row for each unit and filter that has any. Units without events have no row."""

import itertools
import math
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field

from sqlglot import exp

from twyman.query import sql
from twyman.query.events import Labelled, counts_now
from twyman.query.fates import Fate, has_fate
from twyman.query.formula import Formula, Measure, Selection, Tally
from twyman.query.series import BEFORE, NOW, Block, Series, series
from twyman.query.sql import col
from twyman.query.units import Enrolment, placed

EVENTS_A_BLOCK = 6_000_000  # bounds the engine's hash table, and so its memory
LABELS_A_BLOCK = 256
_BY_LOOK = "_by_look"


@dataclass
class _Group:
    """Selections that test the same columns, and so can be told apart by one join."""

    name: str
    source: Labelled
    selections: Sequence[Selection]  # a selection's label is its place
    columns: dict[tuple[Tally, str | None], str] = field(default_factory=dict)

    @property
    def periods(self) -> tuple[str, ...]:
        return (NOW, BEFORE) if self.source.has_history else (NOW,)

    def column(self, measure: Measure) -> str:
        return self.columns.setdefault((measure.tally, measure.value), f"m{len(self.columns)}")

    def tallied(self, during: Mapping[str, sql.Expr]) -> exp.Query:
        """Each column for each prefix of `during`, over the events that it picks, and for the history."""
        counting = {**during, **({BEFORE: has_fate(Fate.HISTORY)} if self.source.has_history else {})}
        tallies = {
            period + column: tally(sql.case((picked.copy(), col(value) if value else 1)))
            for (tally, value), column in self.columns.items()
            for period, picked in counting.items()
        }
        label, joins, in_range = _labels(self.selections)
        widest = list(during.values())[-1]
        is_everything = widest == has_fate(Fate.USED)
        wanted = has_fate(Fate.USED, Fate.HISTORY) if is_everything else sql.any_of([widest, has_fate(Fate.HISTORY)])
        tests = [*in_range, wanted, *map(col, self.selections[0].filter.flags)]
        return sql.select(tallies, self.source.stage, *joins, where=tests, by={"unit": col("unit"), "label": label})


class Totals:
    def __init__(
        self,
        formulas: Mapping[str, Formula],
        sources: Mapping[str, Labelled],
        enrolment: Enrolment,
        profiled: Collection[str] = (),
    ) -> None:
        """The metrics named in `profiled` are adjusted for the units' profiles too."""
        self._formulas = formulas
        self._enrolment = enrolment
        self._profiled = profiled
        self._groups = _grouped([each for formula in formulas.values() for each in formula.measures], sources)
        self._homes = {each: (group, label) for group in self._groups for label, each in enumerate(group.selections)}
        self._direct: dict[str, list[str]] = {group.name: [] for group in self._groups}
        self._combined: dict[tuple[tuple[str, str], ...], list[str]] = {}
        for name, formula in formulas.items():
            places = tuple((self._home(each)[0].name, self._home(each)[0].column(each)) for each in formula.measures)
            if len({each.selection for each in formula.measures}) == 1:
                self._direct[places[0][0]].append(name)
            else:
                self._combined.setdefault(places, []).append(name)

    def by_look(self, cutoffs: Sequence[int]) -> dict[str, exp.Query]:
        """Stages with the totals up to each of these cut-offs side by side, so that looks share one pass."""
        return {
            group.name + _BY_LOOK: group.tallied(
                {f"look{n}_": counts_now(group.selections[0], cutoff) for n, cutoff in enumerate(cutoffs)}
            )
            for group in self._groups
        }

    def blocks(self, cutoff: int, look: int | None = None) -> list[Block]:
        """First the metrics whose measures share a row, then those that combine rows.

        `look` is the place of the cut-off among those of `by_look`, whose stages are then read.
        """
        return [
            *(self._direct_block(group, cutoff, look) for group in self._groups),
            *(self._combined_block(f"combined{n}", names, cutoff) for n, names in enumerate(self._combined.values())),
        ]

    def _home(self, measure: Measure) -> tuple[_Group, int]:
        assert measure.selection is not None
        return self._homes[measure.selection]

    def _series(self, name: str, label: int, columns: Mapping[Measure, str], history: bool) -> Series:
        return series(name, self._formulas[name], label, columns, history=history, profiled=name in self._profiled)

    def _direct_block(self, group: _Group, cutoff: int, look: int | None) -> Block:
        model = group.selections[0]
        names = [period + column for column in group.columns.values() for period in group.periods]
        if look is None:
            rows = group.tallied({NOW: counts_now(model)})
        else:
            renamed = {column: col(f"look{look}_{column}") for column in group.columns.values()}
            rows = sql.select(sql.cols(["unit", "label", *names]) | renamed, group.name + _BY_LOOK)
        members = []
        for name in self._direct[group.name]:
            measures = self._formulas[name].measures
            columns = {each: group.column(each) for each in measures}
            members.append(self._series(name, self._home(measures[0])[1], columns, group.source.has_history))
        return Block(
            group.name, placed(rows, ["label", *names], self._enrolment, cutoff, model.horizon), tuple(members)
        )

    def _combined_block(self, stage: str, names: Sequence[str], cutoff: int) -> Block:
        """Metrics whose measures are in different rows: put each unit's side by side."""
        formulas = [self._formulas[name] for name in names]
        groups = [self._home(each)[0] for each in formulas[0].measures]
        history = any(group.source.has_history for group in groups)
        wanted = [(period, slot) for slot in range(len(groups)) for period in ((NOW, BEFORE) if history else (NOW,))]
        parts = []
        for own, group in enumerate(groups):
            source = group.column(formulas[0].measures[own])
            columns = {
                f"{period}m{slot}": sql.cast(
                    col(period + source) if slot == own and period in group.periods else sql.lit(0), "double"
                )
                for period, slot in wanted
            }
            pairs = [(self._home(each.measures[own])[1], label) for label, each in enumerate(formulas)]
            pick = sql.join(sql.values("pick", ["part", "combination"], pairs), col("label").eq(col("part")))
            parts.append(sql.select({"unit": col("unit"), "label": col("combination")} | columns, group.name, pick))
        sums = {f"{period}m{slot}": exp.Sum(this=col(f"{period}m{slot}")) for period, slot in wanted}
        grouped = sql.select(sums, sql.union_all(parts), by=sql.cols(["unit", "label"]))

        horizon = formulas[0].horizon  # the same for all: their measures come from the same groups
        query = placed(grouped, ["label", *sums], self._enrolment, cutoff, horizon)
        members = tuple(
            self._series(name, label, {part: f"m{slot}" for slot, part in enumerate(each.measures)}, history)
            for label, (name, each) in enumerate(zip(names, formulas, strict=True))
        )
        return Block(stage, query, members, frozenset(group.name for group in groups))


def _grouped(measures: Sequence[Measure], sources: Mapping[str, Labelled]) -> list[_Group]:
    values: dict[Selection, set[str | None]] = {}
    for measure in measures:
        assert measure.selection is not None
        values.setdefault(measure.selection, {None}).add(measure.value)
    families: dict[object, list[Selection]] = {}
    for each, needed in values.items():
        tested = tuple(name for name, _ in each.filter.codes), each.filter.flags
        families.setdefault((each.source, tested, each.delay, each.window, frozenset(needed)), []).append(each)

    groups: list[_Group] = []
    for family in families.values():
        source = sources[family[0].source]
        parts = min(len(family), math.ceil(max(source.rows / EVENTS_A_BLOCK, len(family) / LABELS_A_BLOCK)))
        # Neighbouring codes go together, so that a range picks out a group's events.
        family.sort(key=lambda each: [sorted(codes) for _, codes in each.filter.codes])
        ends = [len(family) * part // parts for part in range(parts + 1)]
        for first, last in itertools.pairwise(ends):
            groups.append(_Group(f"totals{len(groups)}", source, family[first:last]))
    return groups


def _labels(selections: Sequence[Selection]) -> tuple[sql.Expr, list[exp.Join], list[sql.Expr]]:
    """An event's label, the join that finds it from the event's codes, and cheap tests to run before that."""
    tested = [name for name, _ in selections[0].filter.codes]
    if not tested:
        return sql.cast(sql.lit(0), "int"), [], []
    passing = [[sorted(codes) or [0] for _, codes in each.filter.codes] for each in selections]  # 0 is out of range
    ranges = [
        (max(1, min(each[n][0] for each in passing)), max(each[n][-1] for each in passing)) for n in range(len(tested))
    ]
    strides = [math.prod(high + 1 for _, high in ranges[place + 1 :]) for place in range(len(tested))]
    rows = [
        (sum(code * stride for code, stride in zip(codes, strides, strict=True)), label)
        for label, choices in enumerate(passing)
        for codes in itertools.product(*choices)
    ]
    # One integer key lets the engine index an array instead of hashing. Within the ranges it is unambiguous.
    terms = [sql.cast(col(name), "bigint") * stride for name, stride in zip(tested[:-1], strides, strict=False)]
    lookup = sql.join(
        sql.values("labels", ["codes", "label"], rows), sql.total([*terms, col(tested[-1])]).eq(col("codes"))
    )
    return col("label"), [lookup], [col(name).between(*ends) for name, ends in zip(tested, ranges, strict=True)]
