"""The keys that say how a server runs an experiment."""

from typing import Annotated, Literal

from pydantic import BeforeValidator, Field

from twyman.spec.values import Model, Name, Names, lowered

Response = Annotated[Literal["abort", "hold", "alert"], BeforeValidator(lowered)]


class Responses(Model):
    """What the server does by itself. It alerts in every case."""

    harm: Response = Field("abort", description="When the harm alarm fires on an OEC or a guardrail.")
    mismatch: Response = Field("abort", description="On a sample ratio mismatch that late data cannot explain.")
    too_large: Response = Field("hold", description="On a gain that is too large to believe.")
    loss: Response = Field("alert", description="On a loss at an official look.")


class Conduct(Model):
    """Of one experiment."""

    owners: Names = Field((), description="The e-mail addresses of those who answer for it.")
    hypothesis: str | None = Field(None, description="What is expected to happen, and why.")
    template: Name | None = Field(None, description="The template whose settings fill in what is left out here.")
    certify: bool = Field(False, description="A win ships only once an independent rerun has won too.")
    responses: Responses = Field(default_factory=lambda: Responses.model_validate({}), description="To trouble.")


class Governance(Model):
    """Of a whole spec."""
