"""Templates: the settings that experiments share, and the ones that are built in."""

from datetime import timedelta
from typing import Any

from pydantic import Field

from twyman.spec.conduct import Policy
from twyman.spec.designs import Design
from twyman.spec.experiment import Questions
from twyman.spec.serving import Portion, Step
from twyman.spec.values import Duration, Model, Name, Weight

Settings = dict[str, Any]  # an experiment's keys, as they are written

ALL = "all"  # the template that lies under every experiment
REPLICATION = "replication"


class Template(Questions, Policy):
    """Only the keys that are written count, and never these defaults."""

    description: str | None = Field(None, description="When to choose it.")
    extends: Name | None = Field(None, description="The template that it adds to.")
    variants: dict[Name, Weight] = Field({}, description="Each variant with its planned share of units.")
    control: Name | None = Field(None, description="The variant that the others are compared with.")
    design: Design | None = Field(None, description="What is randomised, and how.")
    ramp: tuple[Step, ...] = Field((), description="The steps by which a server brings it to its full traffic.")
    layer: Name | None = Field(None, description="Experiments in one layer never share a unit.")
    traffic: Portion = Field(1.0, gt=0, description="The share of units that it takes, of its layer if it has one.")
    pre_period: Duration = Field(timedelta(days=14), description="How much history before the start to adjust for.")
    aa: bool = Field(False, description="The variants are the same.")


class Templates(Model):
    """Of a whole spec."""

    templates: dict[Name, Template] = Field({}, description=f"The team's templates. `{ALL}` is under every experiment.")


_HALVES = {"variants": {"control": 50, "treatment": 50}, "control": "control"}
_RAMP = [{"share": "1%", "hold": "15m"}, {"share": "10%", "hold": "6h"}, {"share": "100%"}]
_ONLY_ALERTS = {"harm": "alert", "mismatch": "alert", "too_large": "alert", "loss": "alert"}

BUILT_IN: dict[str, Settings] = {
    "ab": {"description": "A/B: one treatment against the control.", **_HALVES, "duration": "14d", "ramp": _RAMP},
    "abn": {
        "description": "A/B/n: several treatments, each against the control.",
        "control": "control",
        "duration": "21d",
        "ramp": [{"share": "2%", "hold": "15m"}, {"share": "20%", "hold": "6h"}, {"share": "100%"}],
    },
    "aa": {
        "description": "A/A: two identical variants, to test the platform and the metrics.",
        **_HALVES,
        "aa": True,
        "duration": "7d",
        "ramp": [],
        "responses": _ONLY_ALERTS,
    },
    "safe-rollout": {
        "description": "Safe rollout: a change that need not win, but must not harm a guardrail.",
        **_HALVES,
        "rollout": True,
        "duration": "7d",
        "ramp": [*_RAMP[:2], {"share": "50%", "hold": "1d"}, {"share": "100%"}],
        "responses": {"loss": "abort"},
    },
    "bandit": {
        "description": "Bandit: each day, more of the new units go to the variants that are doing best.",
        **_HALVES,
        "design": {"kind": "bandit"},
        "duration": "14d",
        "ramp": [{"share": "10%", "hold": "15m"}, {"share": "100%"}],
    },
    # A ramp's steps would take a shipped change away from units, and an abort would end the comparison.
    "holdout": {
        "description": "Long-term holdout: a few units stay without what has shipped, to measure its lasting effect.",
        "variants": {"control": 10, "treatment": 90},
        "control": "control",
        "duration": "13w",
        "ramp": [],
        "responses": _ONLY_ALERTS,
    },
    REPLICATION: {
        "description": "Replication: an earlier experiment again, on a new split.",
        **_HALVES,
        "duration": "14d",
        "ramp": [{"share": "10%", "hold": "15m"}, {"share": "100%"}],
    },
}
