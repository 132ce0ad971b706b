"""The keys that say how units are assigned."""

import json
import re
from datetime import timedelta
from typing import Annotated, Any

from pydantic import AfterValidator, Field

from twyman.spec.targeting import Targeting
from twyman.spec.values import Duration, Model, Name, Names, Share
from twyman_sdk.hashing import buckets_in


def _portion(share: float) -> float:
    if share > 1:
        raise ValueError(f"{share * 100:g}% is more than everything. Use at most 100%")
    if share and not buckets_in(share):
        raise ValueError(f"{share * 100:g}% is less than one bucket. Use at least 0.01%")
    return share


def _unit(name: str) -> str:
    if not re.fullmatch(r"[a-z][a-z0-9_]*", name):
        raise ValueError(f"'{name}' is not a kind of unit. Write a word in lower case, such as user, device or account")
    return name.removesuffix("_id")


def _salt(salt: str) -> str:
    if not re.fullmatch(r"[A-Za-z0-9_.-]+", salt):
        raise ValueError(f"'{salt}' cannot be a salt. Use letters, digits, '_', '.' and '-'")
    return salt


def _json(value: object) -> object:
    try:
        return json.loads(json.dumps(value, allow_nan=False))
    except (TypeError, ValueError):
        raise ValueError("this is not text, a finite number, true, false, a list or a mapping. Quote it") from None


Portion = Annotated[Share, AfterValidator(_portion)]
Json = Annotated[Any, AfterValidator(_json)]


class Audience(Model):
    """Of an experiment or a flag."""

    unit: Annotated[Name, AfterValidator(_unit)] = Field(
        "user", description="What is randomised. Any other than `user` is read from an attribute, such as `account_id`."
    )
    targeting: Targeting = Field({}, description="The attributes that a unit must have.")
    holdout: Name | None = Field(None, description="The key of an experiment whose control is kept out of this.")
    salt: Annotated[Name, AfterValidator(_salt)] | None = Field(
        None, description="Another salt shuffles the units anew. Without it, the key. A server draws an experiment's."
    )

    @property
    def unit_attribute(self) -> str:
        """The attribute that holds the id, which is also the tracked property that holds it."""
        return f"{self.unit}_id"


class Step(Model):
    share: Portion = Field(1.0, gt=0, description="How much of the experiment's traffic is enrolled.")
    hold: Duration = Field(timedelta(0), description="The least time before the next step.")
    units: int = Field(100, ge=0, description="The fewest units that must have been enrolled before the next step.")
    requests: Portion = Field(1.0, gt=0, description="The fraction of a unit's requests that get its variant.")
    targeting: Targeting = Field({}, description="More attributes that a unit must have during this step.")

    @property
    def is_warm_up(self) -> bool:
        return self.requests < 1 or bool(self.targeting)


class Serving(Audience):
    """Of one experiment."""

    params: dict[Name, dict[Name, Json]] = Field(
        {}, description="Each variant's parameters. The control's give the types, and the defaults for the others."
    )
    traffic: Portion = Field(1.0, gt=0, description="The share of units that it takes, of its layer if it has one.")
    layer: Name | None = Field(None, description="Experiments in one layer never share a unit.")
    overrides: dict[Name, Name] = Field({}, description="Testers' ids, each with its variant. They are not enrolled.")
    sticky: bool = Field(False, description="The weights may change, so only callers with a sticky store enrol units.")
    ramp: tuple[Step, ...] = Field((), description="The steps by which a server brings it to its full traffic.")


class Rule(Model):
    targeting: Targeting = Field({}, description="The attributes that a unit must have.")
    share: Portion = Field(1.0, description="The share of such units that the rule takes. The rest go on to the next.")
    value: Json = Field(None, description="What they get. Without it, the flag's `value`.")


class Flag(Audience):
    description: str | None = Field(None, description="What the flag switches.")
    enabled: bool = Field(True, description="The off switch: with false, everyone gets `default`.")
    value: Json = Field(True, description="What a unit gets when the flag is on for it.")
    default: Json = Field(False, description="What the others get.")
    rules: tuple[Rule, ...] = Field((), description="Tried in order, before `targeting` and `share`.")
    share: Portion | None = Field(
        None, description="The share of targeted units that get `value`. 100%, or 0% for a flag that has only `rules`."
    )

    @property
    def all_rules(self) -> list[Rule]:
        """Its rules and then its own targeting and share, each with a value."""
        share = float(bool(self.targeting) or not self.rules) if self.share is None else self.share
        rules = [*self.rules, *([Rule.model_construct(targeting=self.targeting, share=share)] if share else [])]
        return [rule.model_copy(update={"value": self.value}) if rule.value is None else rule for rule in rules]


class Delivery(Model):
    """Of a whole spec."""

    flags: dict[Name, Flag] = Field({}, description="Feature flags, by key.")
    private_attributes: Names = Field(
        (), description="More attributes that name a person. They stay off exposures, and their rules out of browsers."
    )
