"""The metric kinds, as declared. `twyman.query.kinds` says how each is computed."""

from datetime import timedelta
from typing import Annotated, Literal, Self, get_args

from pydantic import BeforeValidator, Field, field_validator, model_validator

from twyman.scorecard import Goal
from twyman.spec.records import Record
from twyman.spec.values import Duration, Model, Name, Names, Share, lowered

MAX_STEPS = 20


def _cap(value: object) -> object:
    return "none" if value is None or value is False else lowered(value)


_Limit = Literal["auto", "none"] | Annotated[float, Field(gt=0)]
Cap = Annotated[_Limit, BeforeValidator(_cap, json_schema_input_type=_Limit | Literal[False] | None)]
Switch = Annotated[
    Literal["auto", "none"], BeforeValidator(_cap, json_schema_input_type=Literal["auto", "none", False] | None)
]
_CAP = "The most that one unit may add: `auto` (the pooled 99th percentile of non-zero units), `none` or a number."
_SWITCH = "`auto` limits each unit's influence; `none` does not."
_PART = "A count, distinct, sum, conversion, funnel, visits or composite metric."
_VALUE = "A column, or a SQL expression over the source's columns."


class BaseMetric(Model):
    goal: Annotated[Goal, BeforeValidator(lowered)] = Field("increase", description="Which direction is better.")
    description: str | None = Field(None, description="Shown in reports.")
    owners: Names = Field((), description="The e-mail addresses of those who may change it in the web app.")
    plausible: Share | None = Field(None, gt=0, description="A larger relative move is too large to believe.")
    parent: Name | None = Field(None, description="The wider metric that this is a part of, such as all clicks.")
    twin: Name | None = Field(None, description="The metric that counts the same thing on the server.")
    record: Record | None = Field(None, description="The system of record that this metric's total must agree with.")

    @field_validator("record")
    @classmethod
    def _has_a_total(cls, record: Record | None) -> Record | None:
        [kind] = get_args(cls.model_fields["kind"].annotation)
        if record and kind not in ("count", "sum"):
            raise ValueError(f"a {kind} metric has no total to compare. Move the `record` to a count or a sum")
        if record and kind == "sum" and record.value is None and record.total is None:
            raise ValueError("this metric is a sum. Give the record a `value`: its column to add up")
        return record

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


class Funnel(EventMetric):
    """Whether a unit takes every step, each at or after the one before."""

    kind: Literal["funnel"]
    steps: dict[Name, Name] = Field(
        min_length=2, max_length=MAX_STEPS, description="Each step's name with its SQL condition, in order."
    )


class Visits(EventMetric):
    """How many visits a unit makes."""

    kind: Literal["visits"]
    gap: Duration = Field(timedelta(minutes=30), gt=timedelta(0), description="A longer silence ends a visit.")
    cap: Cap = Field("auto", description=_CAP)


class TimeTo(EventMetric):
    """The time from first exposure to a unit's first event."""

    kind: Literal["time_to"]
    goal: Annotated[Goal, BeforeValidator(lowered)] = Field("decrease", description="Which direction is better.")
    window: Duration = Field(
        gt=timedelta(0), description="How long to wait, such as 3d. A unit with no event by then counts as that long."
    )
    time_unit: Annotated[Literal["seconds", "minutes", "hours", "days"], BeforeValidator(lowered)] = Field(
        "hours", description="What the time is stated in."
    )


class KeyShare(EventMetric):
    """The share of some other key's values, such as queries, that an event follows or does not."""

    kind: Literal["share"]
    per: Name = Field(description="The column of the key, such as query_id. `where` picks the events that open one.")
    followed_by: Name | None = Field(None, description="A SQL condition: count the keys that have such an event.")
    not_followed_by: Name | None = Field(None, description="A SQL condition: count the keys that have no such event.")
    cap: Switch = Field("auto", description=_SWITCH)

    @model_validator(mode="after")
    def _has_one_condition(self) -> Self:
        if (self.followed_by is None) == (self.not_followed_by is None):
            raise ValueError("give exactly one of `followed_by` and `not_followed_by`, to say which keys count")
        return self


class Ratio(BaseMetric):
    """One metric divided by another."""

    kind: Literal["ratio"]
    numerator: Name = Field(description=_PART)
    denominator: Name = Field(description=_PART)
    average: Annotated[Literal["sums", "units"], BeforeValidator(lowered)] = Field(
        "sums", description="`sums` divides the totals; `units` averages each unit's own ratio."
    )
    cap: Switch = Field("auto", description=_SWITCH)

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
    Count | Distinct | Sum | Mean | Conversion | Quantile | Funnel | Visits | TimeTo | KeyShare | Ratio | Composite,
    Field(discriminator="kind"),
]

# The kinds that give every unit a number, and so can be divided or weighted.
ADDITIVE = (Count, Distinct, Sum, Conversion, Funnel, Visits, Composite)
