"""The small values of a spec: durations, shares, moments and names."""

import re
from datetime import UTC, date, datetime, timedelta
from typing import Annotated
from zoneinfo import ZoneInfo, available_timezones

from pydantic import AfterValidator, BaseModel, BeforeValidator, ConfigDict, Field, WithJsonSchema

from twyman.errors import quoted, suggest

_SECONDS = {
    "s": 1, "sec": 1, "second": 1, "m": 60, "min": 60, "minute": 60, "h": 3600, "hr": 3600, "hour": 3600,
    "d": 86_400, "day": 86_400, "w": 604_800, "week": 604_800,
}  # fmt: skip
_LONGEST = timedelta(days=3660)
_YEARS = range(1970, 2200)


class Model(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False, defer_build=True)


def parse_duration(value: object) -> timedelta:
    if isinstance(value, timedelta):
        seconds = value.total_seconds()
    elif str(value) == "0":
        seconds = 0
    elif (match := re.fullmatch(r"(\d+(?:\.\d+)?) ?([a-z]+?)s?", str(value).strip().lower())) and match[2] in _SECONDS:
        seconds = float(match[1]) * _SECONDS[match[2]]
    else:
        raise ValueError(f"{quoted(value)} is not a duration. Write a number and a unit, such as 30m, 48h, 7d or 2w")
    if not 0 <= seconds <= _LONGEST.total_seconds():
        raise ValueError(f"{quoted(value)} is outside the limits for a duration. Use one from 0 to {_LONGEST.days}d")
    return timedelta(seconds=seconds)


def parse_share(value: object) -> float:
    """`2%` or `0.02`. A bare `2` could be either, so it is refused."""
    text = str(value).strip()
    try:
        figure = float(text.removesuffix("%").replace(",", "."))
    except ValueError:
        raise ValueError(f"{quoted(value)} is not a share. Write it like 2% or 0.02") from None
    if not 0 <= figure < float("inf"):
        raise ValueError(f"{quoted(value)} is not a share. Write a size without a sign, like 2% or 0.02")
    if text.endswith("%"):
        return figure / 100
    if figure >= 1:
        raise ValueError(f"{quoted(value)} could mean {text}% or {figure:.0%}. Write it with a percent sign")
    return figure


def parse_lift(value: object) -> float:
    """A share that may have a sign."""
    text = str(value).strip().replace("\N{MINUS SIGN}", "-")
    return -parse_share(text[1:]) if text.startswith("-") else parse_share(text)


def parse_moment(value: object) -> datetime:
    """A date is its midnight. Without an offset the result is naive: see `in_zone`."""
    text = value.isoformat() if isinstance(value, date) else str(value).strip().upper().replace(" UTC", "Z")
    try:
        moment = datetime.fromisoformat(text.replace("/", "-"))
    except ValueError:
        raise ValueError(
            f"{quoted(value)} is not a date or a time. Write the year first, like 2026-03-02 or 2026-03-02T09:00:00Z"
        ) from None
    if moment.year not in _YEARS:
        raise ValueError(f"{quoted(value)} is outside the years {_YEARS[0]} to {_YEARS[-1]}. Check the year")
    return moment


def in_zone(moment: datetime, timezone: str) -> datetime:
    """The moment in UTC, reading a naive one on the wall clock of `timezone`."""
    return (moment if moment.tzinfo else moment.replace(tzinfo=ZoneInfo(timezone))).astimezone(UTC)


def fold(label: str) -> str:
    """Variants, segment values and filter values match whatever their case and surrounding spaces."""
    return label.strip(" ").lower()


def _name(value: object) -> object:
    # YAML reads the variant `0` or `true` as a number or a flag; in the data it is text.
    if isinstance(value, bool):
        return str(value).lower()
    return str(value) if isinstance(value, int | float | date) else value


def _names(value: object) -> object:
    if isinstance(value, str):
        return [name.strip() for name in value.split(",")]
    return () if value is None else value


def _weight(value: object) -> object:
    return value.strip().removesuffix("%") if isinstance(value, str) else value


def _timezone(name: str) -> str:
    if name == "UTC":
        return name
    zones = {zone.lower(): zone for zone in sorted(available_timezones())}
    if name.lower() not in zones:
        raise ValueError(f"{quoted(name)} is not a time zone such as Europe/Paris. {suggest(name, zones.values())}")
    return zones[name.lower()]


def lowered(value: object) -> object:
    return fold(value) if isinstance(value, str) else value


_TEXT_OR_NUMBER = WithJsonSchema({"type": ["string", "number"]})
_ANY_SCALAR = WithJsonSchema({"type": ["string", "number", "boolean"]})

Duration = Annotated[timedelta, BeforeValidator(parse_duration), _TEXT_OR_NUMBER]
Share = Annotated[float, BeforeValidator(parse_share), _TEXT_OR_NUMBER]
Lift = Annotated[float, BeforeValidator(parse_lift), _TEXT_OR_NUMBER]
Moment = Annotated[datetime, BeforeValidator(parse_moment), WithJsonSchema({"type": "string"})]
Name = Annotated[str, Field(min_length=1, pattern=r"^[^\x00]*$"), BeforeValidator(_name), _ANY_SCALAR]
Names = Annotated[tuple[Name, ...], BeforeValidator(_names, json_schema_input_type=list[Name] | str | None)]
Weight = Annotated[float, Field(ge=0), BeforeValidator(_weight), _TEXT_OR_NUMBER]
Timezone = Annotated[str, AfterValidator(_timezone)]
