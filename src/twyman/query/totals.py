"""Step 2b: labelled events to one row for each unit and filter that has any. Units without events have no row."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property

from sqlglot import exp

from twyman.query import grouping, sql
from twyman.query.events import Labelled, counts_now
from twyman.query.fates import Fate, has_fate
from twyman.query.formula import Formula, Measure, Selection, Tally
from twyman.query.looks import LOOK_TIME, Stack, prefix
from twyman.query.series import BEFORE, NOW, Block, Series, series
from twyman.query.sql import col
from twyman.query.units import Enrolment, placed

_BY_LOOK = "_by_look"
_KEYS = ("unit", "label")
_FEWEST_TO_SHARE = 3


@dataclass
class _Group:
    """The selections of one pass over the events."""

    name: str
    source: Labelled
    selections: Sequence[Selection]
    columns: dict[tuple[Tally, str | None], str] = field(default_factory=dict)

    @cached_property
    def labelling(self) -> grouping.Labelling:
        return grouping.labelling(self.selections)

    @property
    def periods(self) -> tuple[str, ...]:
        return (NOW, BEFORE) if self.source.has_history else (NOW,)

    @property
    def names(self) -> list[str]:
        return [period + column for column in self.columns.values() for period in self.periods]

    def column(self, measure: Measure) -> str:
        return self.columns.setdefault((measure.tally, measure.value), f"m{len(self.columns)}")

    def tallied(self, during: Mapping[str, sql.Expr], *, history: bool = True) -> exp.Query:
        """Each column for each prefix of `during`, over the events that it picks, and for the history."""
        past = {BEFORE: has_fate(Fate.HISTORY)} if history and self.source.has_history else {}
        tallies = {
            period + column: tally(sql.case((picked.copy(), col(value) if value else 1)))
            for (tally, value), column in self.columns.items()
            for period, picked in {**during, **past}.items()
        }
        widest = [*list(during.values())[-1:], *past.values()]
        is_everything = widest == [has_fate(Fate.USED), has_fate(Fate.HISTORY)]
        wanted = has_fate(Fate.USED, Fate.HISTORY) if is_everything else sql.any_of(widest)
        tests = [*self.labelling.tests, wanted, *map(col, self.selections[0].filter.flags)]
        keys = {"unit": col("unit"), "label": self.labelling.label}
        return sql.select(tallies, self.source.stage, *self.labelling.joins, where=tests, by=keys)

    def beside(self, past: "_Group") -> exp.Query:
        """The same rows as `tallied` gives, with the history taken from a stage that holds it already."""
        now = self.tallied({NOW: counts_now(self.selections[0])}, history=False)
        nothing = sql.values("no_events", ["no_value"], [(sql.cast(exp.Null(), "double"),)])
        empty = sql.select({name: tally(col("no_value")) for (tally, _), name in self.columns.items()}, nothing)
        columns = {key: sql.coalesce(col(key, "q"), col(key, past.name)) for key in _KEYS}
        for key, name in self.columns.items():
            columns[NOW + name] = sql.coalesce(col(NOW + name, "q"), col(name, "idle"))
            columns[BEFORE + name] = sql.coalesce(col(BEFORE + past.columns[key], past.name), col(name, "idle"))
        same = sql.all_of([sql.same(key, "q", past.name) for key in _KEYS])
        either = exp.Join(this=sql.table(past.name), on=same, side="FULL")
        return sql.select(columns, now, either, sql.join(sql.subquery(empty, "idle"), exp.true()))


def _shared_pasts(groups: Sequence[_Group]) -> dict[str, _Group]:
    """Groups that differ only in their windows have one history, which is then tallied once. By the group's name."""
    alike: dict[object, list[_Group]] = {}
    for group in (group for group in groups if group.source.has_history):
        alike.setdefault(tuple((each.source, each.filter) for each in group.selections), []).append(group)
    pasts: dict[str, _Group] = {}
    for family in (family for family in alike.values() if len(family) >= _FEWEST_TO_SHARE):
        tallies = dict.fromkeys(key for group in family for key in group.columns)
        columns = {key: f"m{n}" for n, key in enumerate(tallies)}
        past = replace(family[0], name=f"{family[0].name}_past", columns=columns)
        pasts |= {group.name: past for group in family}
    return pasts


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
        passes = grouping.passes([each for formula in formulas.values() for each in formula.measures], sources)
        self._groups = [_Group(f"totals{n}", sources[each[0].source], each) for n, each in enumerate(passes)]
        self._homes = {
            each: (group, label)
            for group in self._groups
            for label, each in zip(group.labelling.labels, group.selections, strict=True)
        }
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
                {prefix(n): counts_now(group.selections[0], cutoff) for n, cutoff in enumerate(cutoffs)}
            )
            for group in self._groups
        }

    def blocks(self, cutoff: int, look: int | None = None) -> list[Block]:
        """First the metrics whose measures share a row, then those that combine rows.

        `look` is the place of the cut-off among those of `by_look`, whose stages are then read.
        """
        pasts = _shared_pasts(self._groups) if look is None else {}
        blocks: dict[str, Block] = {}
        for group in self._groups:
            if past := pasts.get(group.name):
                blocks.setdefault(past.name, Block(past.name, past.tallied({}), ()))
                rows = group.beside(past)
            elif look is None:
                rows = group.tallied({NOW: counts_now(group.selections[0])})
            else:
                renamed = {column: col(prefix(look) + column) for column in group.columns.values()}
                rows = sql.select(sql.cols([*_KEYS, *group.names]) | renamed, group.name + _BY_LOOK)
            needs = frozenset([past.name] if past else [])
            blocks[group.name] = replace(self._direct_block(group, rows, cutoff), needs=needs)
        return [*blocks.values(), *self._combined_blocks(Stack([cutoff]))]

    def stacked(self, cutoffs: Sequence[int]) -> list[Block]:
        """`blocks` for all the cut-offs of `by_look` at once. Each metric's name has its look's prefix."""
        stack, blocks = Stack(cutoffs), []
        for group in self._groups:
            now = group.columns.values()
            rows = stack.rows(group.name + _BY_LOOK, now, [name for name in group.names if name not in now])
            blocks.append(self._direct_block(group, rows, col(LOOK_TIME)))
        return [replace(each, series=stack.series(each.series)) for each in (*blocks, *self._combined_blocks(stack))]

    def _home(self, measure: Measure) -> tuple[_Group, int]:
        assert measure.selection is not None
        return self._homes[measure.selection]

    def _series(self, name: str, label: int, columns: Mapping[Measure, str], history: bool) -> Series:
        return series(name, self._formulas[name], label, columns, history=history, profiled=name in self._profiled)

    def _direct_block(self, group: _Group, rows: exp.Query, cutoff: int | sql.Expr) -> Block:
        members = []
        for name in self._direct[group.name]:
            measures = self._formulas[name].measures
            columns = {each: group.column(each) for each in measures}
            members.append(self._series(name, self._home(measures[0])[1], columns, group.source.has_history))
        query = placed(rows, ["label", *group.names], self._enrolment, cutoff, group.selections[0].horizon)
        return Block(group.name, query, tuple(members))

    def _combined_blocks(self, stack: Stack) -> list[Block]:
        return [self._combined_block(f"combined{n}", names, stack) for n, names in enumerate(self._combined.values())]

    def _combined_block(self, stage: str, names: Sequence[str], stack: Stack) -> Block:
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
            labels = [stack.labels(self._home(each.measures[own])[1]) for each in formulas]
            picks = [
                row
                for label, each in enumerate(labels)
                for row in zip(each, stack.labels(label), stack.cutoffs, strict=True)
            ]
            pick = sql.join(sql.values("pick", ["part", "combination", LOOK_TIME], picks), col("label").eq(col("part")))
            keys = sql.cols(["unit", LOOK_TIME]) | {"label": col("combination")}
            parts.append(sql.select(keys | columns, group.name, pick))
        sums = {f"{period}m{slot}": exp.Sum(this=col(f"{period}m{slot}")) for period, slot in wanted}
        grouped = sql.select(sums, sql.union_all(parts), by=sql.cols([*_KEYS, LOOK_TIME]))

        horizon = formulas[0].horizon  # the same for all: their measures come from the same groups
        query = placed(grouped, ["label", *sums], self._enrolment, col(LOOK_TIME), horizon)
        members = tuple(
            self._series(name, label, {part: f"m{slot}" for slot, part in enumerate(each.measures)}, history)
            for label, (name, each) in enumerate(zip(names, formulas, strict=True))
        )
        return Block(stage, query, members, frozenset(group.name for group in groups))
