"""The metric kinds, as declared. `twyman.query.kinds` says how each is computed."""

from datetime import timedelta
from typing import Annotated, Literal

from pydantic import BeforeValidator, Field

from twyman.scorecard import Goal
from twyman.spec.records import Record
from twyman.spec.values import Duration, Model, Name, Share, lowered


def _cap(value: object) -> object:
    return "none" if value is None or value is False else lowered(value)


_Limit = Literal["auto", "none"] | Annotated[float, Field(gt=0)]
Cap = Annotated[_Limit, BeforeValidator(_cap, json_schema_input_type=_Limit | Literal[False] | None)]
Switch = Annotated[
    Literal["auto", "none"], BeforeValidator(_cap, json_schema_input_type=Literal["auto", "none", False] | None)
]
_CAP = "The most that one unit may add: `auto` (the pooled 99th percentile of non-zero units), `none` or a number."
_VALUE = "A column, or a SQL expression over the source's columns."


class BaseMetric(Model):
    goal: Annotated[Goal, BeforeValidator(lowered)] = Field("increase", description="Which direction is better.")
    description: str | None = Field(None, description="Shown in reports.")
    plausible: Share | None = Field(None, gt=0, description="A larger relative move is too large to believe.")
    parent: Name | None = Field(None, description="The wider metric that this is a part of, such as all clicks.")
    twin: Name | None = Field(None, description="The metric that counts the same thing on the server.")
    record: Record | None = Field(None, description="The system of record that this metric's total must agree with.")

    @property
    def parts(self) -> tuple[str, ...]:
        """The metrics that this one is made of."""
        return ()


class EventMetric(BaseMetric):
    source: Name | None = Field(None, description="A key of `sources`. May be left out when there is only one.")
    where: str | None = Field(None, description="A SQL condition that picks the events.")
    delay: Duration = Field(timedelta(0), description="Events count from this long after first exposure.")
    window: Duration | None = Field(
        None, gt=timedelta(0), description="Events count for this long. Without it, up to the cut-off."
    )


class Count(EventMetric):
    """How many events a unit has."""

    kind: Literal["count"]
    cap: Cap = Field("auto", description=_CAP)


class Distinct(EventMetric):
    """How many different values a unit has."""

    kind: Literal["distinct"]
    value: Name = Field(description=_VALUE)
    cap: Cap = Field("auto", description=_CAP)


class Sum(EventMetric):
    """A unit's total."""

    kind: Literal["sum"]
    value: Name = Field(description=_VALUE)
    cap: Cap = Field("auto", description=_CAP)


class Mean(EventMetric):
    """The mean of each unit's own mean, over units that have a value."""

    kind: Literal["mean"]
    value: Name = Field(description=_VALUE)
    cap: Cap = Field("auto", description=_CAP)


class Conversion(EventMetric):
    """Whether a unit has any event. With a delay and a window, retention."""

    kind: Literal["conversion"]


class Quantile(EventMetric):
    """A quantile over all events, with an error that respects their units."""

    kind: Literal["quantile"]
    value: Name = Field(description=_VALUE)
    q: float = Field(gt=0, lt=1, description="The level, such as 0.95.")


class Ratio(BaseMetric):
    """One metric divided by another."""

    kind: Literal["ratio"]
    numerator: Name = Field(description="A count, distinct, sum, conversion or composite metric.")
    denominator: Name = Field(description="A count, distinct, sum, conversion or composite metric.")
    average: Annotated[Literal["sums", "units"], BeforeValidator(lowered)] = Field(
        "sums", description="`sums` divides the totals; `units` averages each unit's own ratio."
    )
    cap: Switch = Field("auto", description="`auto` limits each unit's influence; `none` does not.")

    @property
    def parts(self) -> tuple[str, ...]:
        return self.numerator, self.denominator


class Composite(BaseMetric):
    """A weighted sum of other metrics, each under its own cap."""

    kind: Literal["composite"]
    weights: dict[Name, float] = Field(min_length=1, description="Metric name to weight.")

    @property
    def parts(self) -> tuple[str, ...]:
        return tuple(self.weights)


Metric = Annotated[
    Count | Distinct | Sum | Mean | Conversion | Quantile | Ratio | Composite, Field(discriminator="kind")
]

# The kinds that give every unit a number, and so can be divided or weighted.
ADDITIVE = (Count, Distinct, Sum, Conversion, Composite)
