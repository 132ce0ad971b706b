"""Who is analysed: exclusions, the trigger and the rules for bots."""

from datetime import timedelta
from typing import Annotated, Self

from pydantic import BeforeValidator, Field, model_validator

from twyman.spec.values import Duration, Model, Moment, Name

MAX_EXCLUSIONS = 50


def _listed(value: object) -> object:
    return value if isinstance(value, list | tuple) else [] if value is None else [value]


_Values = Annotated[tuple[Name, ...], BeforeValidator(_listed, json_schema_input_type=list[Name] | Name)]


class Exclusion(Model):
    """A time range, some segment values or some units."""

    reason: Name = Field(description="Why, for the report.")
    start: Moment | None = Field(None, description="Leave out the exposures and events from this time.")
    end: Moment | None = Field(None, description="The first moment after the range.")
    segment: dict[Name, _Values] = Field({}, description="Exposure columns, each with the values to leave out.")
    units: _Values = Field((), description="The ids to leave out.")

    @model_validator(mode="after")
    def _names_one_thing(self) -> Self:
        if (self.start is None) != (self.end is None):
            raise ValueError("a time range needs both `start` and `end`. Add the other")
        if sum(map(bool, (self.start, self.segment, self.units))) != 1:
            raise ValueError("give exactly one of a time range (`start` and `end`), `segment` and `units`")
        if not all(self.segment.values()):
            raise ValueError("a column of `segment` has no value. List those to leave out")
        return self


Exclusions = Annotated[
    tuple[Exclusion, ...],
    Field(max_length=MAX_EXCLUSIONS),
    BeforeValidator(_listed, json_schema_input_type=list[Exclusion] | Exclusion | None),
]


class Events(Model):
    source: Name | None = Field(None, description="A key of `sources`. May be left out when there is only one.")
    where: str | None = Field(None, description="A SQL condition that picks the events.")


class Trigger(Events):
    """The event that marks a unit reaching the change. Every variant must log it, at the same point."""

    where: str = Field(min_length=1, description="A SQL condition that picks the events.")


class Rate(Events):
    events: int = Field(gt=0, description="A unit with more events than this in one period is a bot.")
    per: Duration = Field(timedelta(hours=1), ge=timedelta(seconds=1), description="The length of the periods.")


class Bots(Model):
    user_agents: bool = Field(True, description="Leave out units whose first user agent is a known crawler's.")
    rate: Rate | None = Field(None, description="Leave out units that are too active to be people.")
