"""A study of a table with one row a unit, or with rows finer than what was randomised."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from functools import partial

from sqlglot import exp

from twyman.analysis import cohort, probes
from twyman.analysis.census import stage_units
from twyman.analysis.cluster_summaries import summariser_for
from twyman.analysis.columns import Columns, TableMetric
from twyman.analysis.job import Job
from twyman.analysis.measured import Measured
from twyman.analysis.probes.lab import Lab
from twyman.analysis.study import Study
from twyman.checks.evidence import BLOCKING_SHARE, Evidence, Ledger
from twyman.errors import InputError
from twyman.query import cells, table, units
from twyman.query.fates import Fate
from twyman.query.formula import Formula, Measure, Term
from twyman.query.relation import As, Column, Field, Holds, Relation
from twyman.query.series import Block
from twyman.query.units import SEEN, Enrolment
from twyman.scorecard import MetricInfo
from twyman.spec.experiment import MAX_VARIANTS
from twyman.spec.location import Location
from twyman.spec.table import TableOptions
from twyman.wording import counted, listed


class Table:
    """A table and its options, attached to an engine."""

    def __init__(self, job: Job, location: Location, options: TableOptions) -> None:
        self.job = job
        self.options = options
        job.progress(f"Reading {location.label}")
        relation = job.engine.attach(location)
        self._label = relation.label
        self._columns = columns = self._choose(relation)
        measured = dict.fromkeys(column for metric in columns.metrics for column in metric.columns)
        self._values = {column: f"value{n}" for n, column in enumerate(measured)}
        keys = {"variant": columns.variant, "id": columns.unit, "cluster": columns.cluster}
        fields = {name: Field(column.name, As.TEXT) for name, column in keys.items() if column}
        fields |= {name: Field(column.name, As.NUMBER) for column, name in self._values.items()}
        fields |= columns.attributes.fields()
        self._folds_clusters = False
        self._read(relation, fields)
        if columns.cluster and (respelt := self._respelt_clusters(columns.cluster)):
            columns.choices.append(respelt)
            self._folds_clusters = True
            self._read(relation, fields)

    def _choose(self, relation: Relation) -> Columns:
        return Columns(relation, self.options)

    def _read(self, relation: Relation, fields: Mapping[str, Field]) -> None:
        self.job.engine.stage(SEEN, self._seen(relation, fields, ["variant"]))

    def _seen(self, relation: Relation, fields: Mapping[str, Field], arm: Sequence[str]) -> exp.Query:
        return table.seen(relation, fields, arm, fold_clusters=self._folds_clusters)

    def _respelt_clusters(self, column: Column) -> str | None:
        """A city spelt two ways is one piece of evidence. Ids that go by case show it by differing in variant."""
        found = self.job.engine.fetch(table.respelt_clusters())
        if not (count := int(found["n"][0])) or found["most_arms"][0] > 1:
            return None
        return (
            f"Names in '{column.name}' that differ only in case are one cluster, since they share a variant: "
            f"{counted(count, 'name')}, such as '{found['example'][0]}'."
        )

    def study(self) -> Study:
        engine, columns = self.job.engine, self._columns
        ledger, notes = self._account()
        weights = self._weights()
        clustered = columns.cluster is not None
        self.enrolment = enrolment = Enrolment(
            arms=tuple(weights),
            layouts=cells.arrange(columns.attributes.dimensions(engine), len(weights), crossed=not clustered),
            origin=0,
            covariates=columns.attributes.regressors(engine),
            clustered=clustered,
        )
        census = stage_units(engine, enrolment, [list(weights.values())], start=0).census
        if columns.cluster:
            notes.append(f"The units counted here are clusters ({columns.cluster.name}); the means are per row.")
        elif (repeats := ledger.count(Fate.USED) - census.seen) > 0:
            notes.append(f"A unit's rows are added up: {counted(repeats, 'row')} repeated an id.")

        formulas = self._stage_values(enrolment)
        goals = columns.goals()
        metrics = [
            MetricInfo(
                each.name,
                "ratio" if each.parts else "conversion" if formulas[each.name].is_rate else "sum",
                each.role,
                goals[each.name],
                formulas[each.name].is_rate,
                self.options.guardrails.get(each.name),
                each.parts,
            )
            for each in columns.metrics
        ]
        lab = Lab(self.job, enrolment, formulas, self._blocks_of)
        census = replace(census, plan_hint="the weights (--weights)")
        return Study(
            name=self._label,
            questions=self.options,
            metrics=metrics,
            slices=cohort.slices(enrolment),
            evidence=Evidence(census, (ledger,), answer=partial(probes.answer, lab)),
            measure=lambda: self._measure(formulas, enrolment),
            oec_hint="--oec",
            choices=columns.choices,
            notes=notes,
            lab=lab,
        )

    def blocks(self, enrolment: Enrolment) -> list[Block]:
        """The metrics' rows, once `study` has run and `units` has been staged anew with other cells."""
        return table.blocks(self._stage_values(enrolment), enrolment)

    def _blocks_of(self, formulas: Mapping[str, Formula], enrolment: Enrolment) -> list[Block]:
        self._stage_wide([each for formula in formulas.values() for each in formula.measures], enrolment)
        return table.blocks(formulas, enrolment)

    def _stage_wide(self, measures: Sequence[Measure], enrolment: Enrolment) -> None:
        self.job.engine.stage(table.WIDE, table.wide(measures, enrolment, empty_is_zero=self.options.empty == "zero"))

    def _measure(self, formulas: Mapping[str, Formula], enrolment: Enrolment) -> Iterator[Measured]:
        return summariser_for(self.job, enrolment, cutoff=None).measure(table.blocks(formulas, enrolment))

    def _account(self) -> tuple[Ledger, list[str]]:
        found = self.job.engine.fetch(units.ledger(SEEN, table.flaws(list(self._values.values()))))
        fates = cohort.by_fate(found)
        if not fates.get(Fate.USED):
            lacking = "no row that has a variant and an id" if fates else "column names but no rows"
            raise InputError(f"{self._label} has {lacking}. Check the export.")
        empty, odd = (
            {column: cohort.by_fate(found, f"{kind}_{name}")[Fate.USED] for column, name in self._values.items()}
            for kind in ("empty", "odd")
        )
        if not self.options.roles and self.options.empty is None:
            self._drop_sparse({column for column, count in empty.items() if count > BLOCKING_SHARE * fates[Fate.USED]})
        empty, odd = ({column: each[column] for column in self._values if each[column]} for each in (empty, odd))

        notes = []
        gaps = [f"{counted(count, 'empty cell')} in {column.name}" for column, count in empty.items()]
        if gaps and self.options.empty:
            notes.append(f"{'Read as zero' if self.options.empty == 'zero' else 'Left out'}: {listed(gaps)}.")
            empty, gaps = {}, []
        flaws = (*gaps, *(f"{count:,} NaN or infinite in {column.name}" for column, count in odd.items()))
        query = table.flawed_rows([self._values[each] for each in empty], [self._values[each] for each in odd])
        flawed = int(self.job.engine.fetch(query)["n"][0]) if flaws else 0
        return Ledger(self._label, fates, flawed, flaws, has_empty_cells=bool(gaps)), notes

    def _drop_sparse(self, sparse: set[Column]) -> None:
        """A column that nobody asked for does not get to block the others."""
        if sparse and sparse != set(self._values):
            names = listed(column.name for column in self._values if column in sparse)
            self._columns.choices.append(f"Not used, because many cells are empty: {names} (--empty zero or skip).")
            self._columns.metrics = [each for each in self._columns.metrics if each.columns[0] not in sparse]
            self._values = {column: name for column, name in self._values.items() if column not in sparse}

    def _weights(self) -> dict[str, float]:
        """By arm, the control first. Without --weights, the arms are those in the data."""
        weights = dict(self.options.weights)
        column = f"the column '{self._columns.variant.name}' of {self._label}"
        if not weights:
            found = cohort.dimension(self.job.engine, "variant", "variant", MAX_VARIANTS)
            if found.has_other:
                raise InputError(
                    f"There are over {MAX_VARIANTS} values in {column}. Name the right one with --variant."
                )
            weights = dict.fromkeys(sorted(found.values), 1.0)
            self._columns.choices.append("The planned split is equal (--weights).")
        if not 2 <= len(weights) <= MAX_VARIANTS:
            where = "--weights" if self.options.weights else column
            raise InputError(
                f"An experiment needs 2 to {MAX_VARIANTS} variants, and {where} has {len(weights)}: {listed(weights)}. "
                "Check the export, --variant and --weights."
            )
        control = self._columns.control(list(weights))
        return {control: weights[control]} | weights

    def _stage_values(self, enrolment: Enrolment) -> dict[str, Formula]:
        measures = {
            column: Measure(None, table.any_true if column.holds is Holds.BOOLEAN else table.add_up, name)
            for column, name in self._values.items()
        }
        self._stage_wide(list(measures.values()), enrolment)
        others = self.job.engine.fetch(table.not_binary(list(self._values.values())))
        rates = {column for column, name in self._values.items() if not others[name][0]}

        def formula(metric: TableMetric) -> Formula:
            sides = [(Term(measures[each], cap="none" if each in rates else "auto"),) for each in metric.columns]
            is_rate = not metric.parts and metric.columns[0] in rates
            return Formula(sides[0], sides[1] if metric.parts else (), everyone=False, is_rate=is_rate)

        return {metric.name: formula(metric) for metric in self._columns.metrics}
