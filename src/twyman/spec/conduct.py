"""The keys that say how a server runs an experiment."""

from collections.abc import Mapping
from typing import Annotated, Literal

from pydantic import AfterValidator, BeforeValidator, Field

from twyman.spec.values import Model, Name, Names, lowered

BUILT_IN_GATES = ("oec", "metrics", "power", "layer", "draw", "interference", "vulnerable", "approval")

Response = Annotated[Literal["abort", "hold", "alert"], BeforeValidator(lowered)]


def _webhooks(names: tuple[str, ...]) -> tuple[str, ...]:
    for name in names:
        if name in BUILT_IN_GATES:
            raise ValueError(
                f"'{name}' is a built-in gate. List only webhooks here; `approval: true` asks for a person"
            )
        if "/" in name:
            raise ValueError("this takes a webhook's name. Its URL goes under `gates` in the server's operator.yaml")
    return tuple(dict.fromkeys(names))


def _named(template: object) -> object:
    """`{name: ...}` marks an experiment that its template has filled in already."""
    return template["name"] if isinstance(template, Mapping) and list(template) == ["name"] else template


class Responses(Model):
    """What the server does by itself. It alerts in every case."""

    harm: Response = Field("abort", description="When the harm alarm fires on an OEC or a guardrail.")
    mismatch: Response = Field("abort", description="On a sample ratio mismatch that late data cannot explain.")
    too_large: Response = Field("hold", description="On a gain that is too large to believe.")
    loss: Response = Field("alert", description="On a loss at an official look.")


class Policy(Model):
    """Of an experiment or a template."""

    certify: bool = Field(False, description="A win ships only once an independent rerun has won too.")
    responses: Responses = Field(default_factory=lambda: Responses.model_validate({}), description="To trouble.")
    gates: Annotated[Names, AfterValidator(_webhooks)] = Field((), description="The webhooks that must pass first.")
    approval: bool = Field(False, description="It starts only once a second person has approved it.")
    interference: bool = Field(False, description="Users affect each other, as in a marketplace or a chat.")
    vulnerable: bool = Field(False, description="The users may be vulnerable, as children or patients are.")
    rollout: bool = Field(False, description="There is no OEC to win, only guardrails to hold.")


class Conduct(Policy):
    """Of one experiment."""

    owners: Names = Field((), description="The e-mail addresses of those who answer for it.")
    hypothesis: str | None = Field(None, description="What is expected to happen, and why.")
    template: Annotated[Name | None, BeforeValidator(_named)] = Field(
        None, description="The template whose settings fill in what is left out here."
    )
