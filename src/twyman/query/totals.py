"""Step 2b: labelled events to one row for each unit and filter that has any. Units without events have no row."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property

from sqlglot import exp

from twyman.query import grouping, sql
from twyman.query.events import Labelled, counts_now
from twyman.query.fates import Fate, has_fate
from twyman.query.formula import Formula, Measure, Selection, Tally
from twyman.query.series import BEFORE, NOW, Block, Series, series
from twyman.query.sql import col
from twyman.query.units import Enrolment, placed

_BY_LOOK = "_by_look"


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
        widest = list(during.values())[-1]
        is_everything = widest == has_fate(Fate.USED)
        wanted = has_fate(Fate.USED, Fate.HISTORY) if is_everything else sql.any_of([widest, has_fate(Fate.HISTORY)])
        tests = [*self.labelling.tests, wanted, *map(col, self.selections[0].filter.flags)]
        keys = {"unit": col("unit"), "label": self.labelling.label}
        return sql.select(tallies, self.source.stage, *self.labelling.joins, where=tests, by=keys)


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
