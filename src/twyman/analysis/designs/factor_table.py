"""A table of factors. Its rows are units, counts of units, or the runs of a small experiment."""

from collections.abc import Callable, Mapping
from dataclasses import replace
from functools import partial
from statistics import median

from twyman.analysis import guess
from twyman.analysis.columns import Columns
from twyman.analysis.designs.factor_cells import cells_of, levels_of
from twyman.analysis.designs.factor_groups import Groups
from twyman.analysis.designs.factorial import with_cells
from twyman.analysis.job import Job
from twyman.analysis.study import Study
from twyman.analysis.table import Table
from twyman.engines import base
from twyman.errors import InputError, suggest
from twyman.query import factors
from twyman.query.cells import MOST_VALUES
from twyman.query.factors import BLOCK, TRIALS
from twyman.query.relation import As, Column, Field, Relation, lookup, require
from twyman.query.units import SEEN
from twyman.scorecard import MetricInfo, Scorecard
from twyman.spec.experiment import MAX_VARIANTS
from twyman.spec.location import Location
from twyman.spec.table import TableOptions
from twyman.spec.values import fold
from twyman.stats.inference import FEWEST_ACTIVE_UNITS
from twyman.wording import listed

MOST_CELLS = 512  # of runs

_BLOCKS = {"block", "blocks"}
_TRIALS = {"trials", "visitors"}
_TRIALS_WITHOUT_IDS = _TRIALS | {"users", "n", "samplesize", "recipients"}  # beside an id, these may describe a unit
_OF_UNITS = ("unit", "cluster", "segments", "covariates", "permute")
_RUNS = (
    "Each row is one run, and all runs weigh the same. If a row counts successes out of so many units, name the "
    "column of those (--trials)."
)


def scorecard(job: Job, location: Location, options: TableOptions, judge: Callable[[Study], Scorecard]) -> Scorecard:
    return _FactorTable(job, location, options).scorecard(judge)


def _rows(spellings: base.Columns) -> dict[str, int]:
    return dict(zip(spellings["spelt"].tolist(), spellings["n"].tolist(), strict=True))


class _FactorTable(Table):
    def _choose(self, relation: Relation) -> Columns:
        options, self._said = self.options, list[str]()
        self._factors = [require(relation, name, "--factors") for name in options.factors]
        self._block = self._part(relation, options.blocks, "--blocks", _BLOCKS, "The blocks are in")
        has_ids = options.unit or options.cluster or guess.unit_columns(relation.columns)
        opening = "A row counts successes out of the units in"
        self._trials = self._part(
            relation, options.trials, "--trials", _TRIALS if has_ids else _TRIALS_WITHOUT_IDS, opening
        )
        design = [*self._factors, *filter(None, (self._block, self._trials))]
        columns = Columns(relation, options, design)
        measured = {column for metric in columns.metrics for column in metric.columns}
        for place, column in enumerate(design):
            if column in design[:place] or column in measured:
                cure = "Give a column one part among --factors, --blocks, --trials and the metrics."
                raise InputError(f"{relation.label}: '{column.name}' is named twice. {cure}")
        if self._block:  # for rows that are units, whose moments are then kept by block
            segments = {**columns.attributes.segments, self._block.name: self._block}
            columns.attributes = replace(columns.attributes, segments=segments)
        return columns

    def _part(self, relation: Relation, name: str | None, flag: str, usual: set[str], opening: str) -> Column | None:
        if name:
            return require(relation, name, flag)
        options = self.options
        named = (*options.factors, *options.roles, *options.segments, *options.covariates, options.cluster)
        taken = [lookup(relation, each) for each in filter(None, named)]
        found = [each for each in relation.columns if "".join(guess.words(each.name)) in usual and each not in taken]
        if len(found) > 1:
            raise InputError(f"{relation.label}: {listed(each.name for each in found)} could each be {flag}. Name one.")
        self._said += [f"{opening} the column '{each.name}' ({flag})." for each in found]
        return found[0] if found else None

    def _read(self, relation: Relation, fields: Mapping[str, Field]) -> None:
        engine = self.job.engine
        levels = {f"factor{n}": Field(column.name, As.TEXT) for n, column in enumerate(self._factors)}
        block = {BLOCK: Field(self._block.name, As.TEXT)} if self._block else {}
        carried = {name: each for name, each in fields.items() if name != "variant"} | block
        carried |= {TRIALS: Field(self._trials.name, As.NUMBER)} if self._trials else {}
        engine.stage(SEEN, self._seen(relation, carried | levels, [*levels, *block]))
        found = engine.fetch(factors.spellings(list(levels), MOST_CELLS + 1))
        if not 0 < len(found["n"]) <= MOST_CELLS:
            count = f"over {MOST_CELLS} combinations" if len(found["n"]) else "no row with a level of each"
            raise InputError(f"{self._label} has {count} of the factors. Check --factors, and the export.")
        self._rows_a_cell = median(found["n"].tolist())
        self._names = [each.name for each in self._factors]
        self._cells = cells_of(self._label, self._names, _rows(found), partial(self._numbers, relation), self.options)
        kept = list(dict.fromkeys(["fate", "t", "id", *carried]))
        engine.stage(SEEN, factors.named(list(levels), self._cells.names, kept))

    def _numbers(self, relation: Relation, factor: str) -> dict[str, float]:
        found = self.job.engine.fetch(factors.numbers(relation, factor))
        return dict(zip(found["spelt"].tolist(), found["amount"].tolist(), strict=True))

    def scorecard(self, judge: Callable[[Study], Scorecard]) -> Scorecard:
        columns, cells = self._columns, self._cells
        is_runs = not self._trials and self._rows_a_cell < FEWEST_ACTIVE_UNITS and not self._has_units()
        columns.choices += [*self._said, *cells.choices]
        if is_runs:
            return self._groups("runs").runs([_RUNS])
        if len(cells.levels) > MAX_VARIANTS:
            raise InputError(
                f"{self._label} has {len(cells.levels)} cells, and the limit is {MAX_VARIANTS}. Use fewer."
            )
        blocks: dict[int, str] = {}
        if self._trials:
            groups = self._groups("counts")
            study, blocks = groups.counts(self._weights(), self._trials.name), dict(enumerate(groups.blocks))
        else:
            study = self.study()
            if self._block:
                blocks = {
                    n: each.value for n, each in enumerate(study.slices) if each and each.name == self._block.name
                }
                if len(blocks) > MOST_VALUES:
                    raise InputError(f"--blocks: the limit is {MOST_VALUES} blocks of units. Merge some of them.")
        slices = () if self._trials else list(blocks)
        arms = list(cells.levels)
        return judge(with_cells(study, self._names, cells.levels, arms, cells.is_surface, [*blocks.values()], slices))

    def _has_units(self) -> bool:
        if self._columns.cluster:
            return True
        return bool(self._columns.unit and self.job.engine.fetch(factors.repeats())["n"][0])

    def _weights(self) -> dict[str, float]:
        names = {fold(name): name for name in self._cells.levels}
        for name in self.options.weights:
            if fold(name) not in names:
                raise InputError(f"--weights: there is no cell '{name}'. {suggest(name, names.values())}")
        if not self.options.weights:
            self._columns.choices.append("The planned split is equal (--weights).")
        given = {names[fold(name)]: weight for name, weight in self.options.weights.items()}
        return dict.fromkeys(names.values(), 1.0) | given

    def _groups(self, rows: str) -> Groups:
        options, columns = self.options, self._columns
        for name in _OF_UNITS:
            if getattr(options, name) and (name != "unit" or self._trials):
                raise InputError(
                    f"--{name} needs a row for each of many units, and these rows are {rows}. Leave it out."
                )
        columns.choices[:] = [each for each in columns.choices if "(--unit" not in each]
        ledger, notes = self._account()
        if ledger.flaws and not self._trials and ledger.has_empty_cells:
            raise InputError(f"{self._label} has {listed(ledger.flaws)}. Fill them in, or pass --empty skip or zero.")
        blocks = {}
        if self._block:
            found = _rows(self.job.engine.fetch(factors.spellings([BLOCK], MAX_VARIANTS + 1)))
            if len(found) > MAX_VARIANTS:
                raise InputError(f"--blocks: '{self._block.name}' has over {MAX_VARIANTS} values. Name another column.")
            blocks = levels_of(found)
        goals = columns.goals()
        values = {
            MetricInfo(
                each.name,
                "ratio" if each.parts else "sum",
                each.role,
                goals[each.name],
                False,
                options.guardrails.get(each.name),
            ): factors.value([self._values[column] for column in each.columns], empty_is_zero=options.empty == "zero")
            for each in columns.metrics
        }
        return Groups(
            self.job.engine, options, self._names, self._cells, blocks, values, ledger, columns.choices, notes
        )
