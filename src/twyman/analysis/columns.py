"""Which column of a table plays which part: as the user named them, or inferred where one reading is plain."""

from collections.abc import Sequence
from dataclasses import dataclass

from twyman.analysis import choices, guess, summary_file
from twyman.analysis.cohort import Attributes
from twyman.errors import InputError, suggest
from twyman.query.relation import Column, Holds, Relation, lookup, require
from twyman.scorecard import Goal, Role
from twyman.spec.table import TableOptions
from twyman.wording import listed


@dataclass(frozen=True)
class TableMetric:
    name: str
    role: Role
    columns: tuple[Column, ...]  # one, or a ratio's two
    parts: tuple[str, ...] = ()


class Columns:
    def __init__(self, table: Relation, options: TableOptions, design: Sequence[Column] = ()) -> None:
        """`design` holds any factors, the first of which stands in for the variant, and their blocks and trials."""
        if all(lookup(table, name) for name in summary_file.COLUMNS):
            raise InputError(f"{table.label} holds means and variances, not rows of units. Pass --summary.")
        self._table = table
        self._options = options
        self._design = design
        self.choices: list[str] = []
        self.attributes = Attributes.of(table, options)
        self.cluster = require(table, options.cluster, "--cluster") if options.cluster else None
        named = require(table, options.variant, "--variant") if options.variant else None
        self.variant = design[0] if design else named or self._infer_variant()
        self.unit = require(table, options.unit, "--unit") if options.unit else self._infer_unit()
        self.metrics = self._named_metrics() or self._infer_metrics()
        self._check_parts_differ()

    def control(self, variants: list[str]) -> str:
        where = "--weights" if self._options.weights else f"the column '{self.variant.name}' of {self._table.label}"
        control, said = choices.control(self._options.control, variants, where)
        self.choices += said
        return control

    def goals(self) -> dict[str, Goal]:
        goals, said = choices.goals(self._options.goals, {each.name: each.columns[0].name for each in self.metrics})
        self.choices += said
        return goals

    def _free(self, *taken: Column | None) -> list[Column]:
        described = (self.cluster, *self._design, *self.attributes.segments.values(), *self.attributes.covariates)
        return [column for column in self._table.columns if column not in (*taken, *described)]

    def _infer_variant(self) -> Column:
        named = [lookup(self._table, name) for name in (*self._options.roles, self._options.unit or "") if name]
        free = self._free(*named)
        texts = [each.name for each in free if each.holds is Holds.TEXT and not guess.is_identifier(each.name)]
        found = guess.variant_columns(free) or texts
        if len(found) != 1:
            hint = suggest("", found or (column.name for column in self._table.columns))
            raise InputError(f"{self._table.label}: cannot tell the variant's column. Name it with --variant. {hint}")
        self.choices.append(f"The variant is in the column '{found[0]}' (--variant).")
        return require(self._table, found[0], "--variant")

    def _infer_unit(self) -> Column | None:
        named = [lookup(self._table, name) for name in self._options.roles]
        found = [] if self.cluster else guess.unit_columns(self._free(self.variant, *named))
        if len(found) > 1:
            hint = suggest("", found)
            raise InputError(f"{self._table.label}: cannot tell what was randomised. Name it with --unit. {hint}")
        if found:
            self.choices.append(f"The unit is in the column '{found[0]}' (--unit).")
            return require(self._table, found[0], "--unit")
        if not self.cluster:
            self.choices.append("Each row is one unit (--unit, or --cluster).")
        return None

    def _named_metrics(self) -> list[TableMetric]:
        metrics = {name: self._metric(name, role) for name, role in self._options.roles.items()}
        for part in [part for metric in metrics.values() for part in metric.parts]:
            metrics.setdefault(part, self._metric(part, "diagnostic"))
        return list(metrics.values())

    def _metric(self, name: str, role: Role) -> TableMetric:
        """A column, or `clicks/views` for the ratio of two."""
        parts = tuple(part.strip() for part in name.split("/"))
        if len(parts) != 2 or lookup(self._table, name):
            parts = ()
        return TableMetric(
            name, role, tuple(require(self._table, n, choices.FLAGS[role]) for n in parts or [name]), parts
        )

    def _infer_metrics(self) -> list[TableMetric]:
        free = [column for column in self._free(self.variant, self.unit) if not guess.is_identifier(column.name)]
        found = [column for column in free if guess.is_measurement(column)]
        if not found:
            hint = suggest("", (column.name for column in free))
            raise InputError(f"{self._table.label} has no column of numbers to measure. Name one with --oec. {hint}")
        others = [column.name for column in free if column not in found]
        self.choices.append(
            "Each column of numbers or of true and false is a metric (--oec, --guardrails, --metrics)."
            + (f" Not used: {listed(others)}." if others else "")
        )
        return [TableMetric(column.name, "diagnostic", (column,)) for column in found]

    def _check_parts_differ(self) -> None:
        measured = {column for metric in self.metrics for column in metric.columns}
        for flag, columns in [
            ("--covariates", self.attributes.covariates),
            ("--segments", self.attributes.segments.values()),
        ]:
            for column in columns:
                if column in self._design:
                    raise InputError(f"{flag}: '{column.name}' is part of the design already. Leave it out here.")
                if column in measured or column == self.variant:
                    raise InputError(
                        f"{flag}: '{column.name}' is also {'a metric' if column in measured else 'the variant'}. "
                        "Name only what was known before exposure, and so cannot depend on the treatment."
                    )
