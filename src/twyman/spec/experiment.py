"""An experiment's plan."""

from collections import Counter
from collections.abc import Mapping
from datetime import timedelta
from typing import Annotated, Literal

from pydantic import BeforeValidator, Field, model_validator

from twyman.scorecard import Correction, Lineage, Method, Role
from twyman.spec.conduct import Conduct
from twyman.spec.designs import Design
from twyman.spec.population import Exclusions, Trigger
from twyman.spec.serving import Serving
from twyman.spec.values import Duration, Lift, Model, Moment, Name, Names, Share, Weight, lowered

MAX_VARIANTS = 100
MAX_SEGMENTS = 20
MAX_METRICS = 10_000
MAX_PHASES = 1000


def _guardrails(value: object) -> object:
    """A plain list names guardrails that have no tolerance."""
    if isinstance(value, str):
        value = [name.strip() for name in value.split(",")]
    if isinstance(value, list | tuple) and all(isinstance(item, str | dict) for item in value):
        pairs = [pair for item in value for pair in (item if isinstance(item, dict) else {item: None}).items()]
        if repeated := [name for name, count in Counter(name for name, _ in pairs).items() if count > 1]:
            raise ValueError(f"'{repeated[0]}' is listed twice. Remove one")
        return dict(pairs)
    return {} if value is None else value


Tolerances = dict[Name, Share | None]
_GuardrailForms = Tolerances | list[str | Tolerances] | str | None
Guardrails = Annotated[Tolerances, BeforeValidator(_guardrails, json_schema_input_type=_GuardrailForms)]


class Phase(Model):
    start: Moment = Field(description="When these weights took effect.")
    weights: dict[Name, Weight] = Field(description="The split of new units. A variant that is left out gets none.")


Phases = Annotated[
    tuple[Phase, ...], BeforeValidator(lambda value: value or (), json_schema_input_type=list[Phase] | None)
]


class Questions(Model):
    """What to measure and how to judge it, whatever the input."""

    oec: Names = Field((), description="The metrics that decide whether to ship.")
    guardrails: Guardrails = Field({}, description="Metrics that must not be harmed, each with the harm tolerated.")
    diagnostics: Names = Field((), description="Metrics that explain the result and do not decide it.")
    quality: Names = Field((), description="Data-quality metrics, which the treatment should not move.")
    segments: Names = Field((), description="Exposure columns to break the results down by.")
    segment_pairs: bool = Field(False, description="Also search pairs of segments for one that responds differently.")
    covariates: Names = Field((), description="Exposure columns, known before exposure, to adjust for.")
    mde: Share | None = Field(None, gt=0, description="The smallest relative lift that is worth finding.")
    plausible: Share | None = Field(None, gt=0, description="A larger move of a decision metric is not believed.")
    latency: Names = Field((), description="Metrics of speed, where a rise means that the treatment is slower.")
    alpha: Share = Field(0.05, gt=0, lt=0.5, description="The false-positive rate.")
    sides: Literal[1, 2] = Field(2, description="2 for two-sided tests, 1 for one-sided ones.")
    correction: Annotated[Correction, BeforeValidator(lowered)] = Field(
        "holm", description="The correction for several decision metrics or treatments."
    )
    ship_p: Share = Field(0.01, gt=0, lt=1, description="A win with a larger p-value is borderline: replicate it.")
    duration: Duration | None = Field(
        None, gt=timedelta(0), description="How long it is planned to run. Makes the analysis sequential."
    )
    open_ended: bool = Field(False, description="It has no planned end. Makes the analysis valid at any moment.")
    min_units: int = Field(0, ge=0, description="There is no win until the variants have this many units in all.")
    blind: bool = Field(False, description="Hide a treatment's effects until it has a verdict.")
    permute: Names = Field((), description="Metrics that get a permutation test too.")
    permutations: int = Field(10_000, ge=100, le=100_000, description="How many times a design is drawn again.")
    omnibus: bool = Field(False, description="Also test each metric across all the variants at once.")

    @property
    def is_sequential(self) -> bool:
        return self.duration is not None or self.open_ended

    @property
    def planned_days(self) -> float | None:
        return None if self.duration is None else self.duration / timedelta(days=1)

    @property
    def method(self) -> Method:
        return Method(self.alpha, self.sides, self.correction)

    @property
    def roles(self) -> dict[str, Role]:
        """Each named metric under its weightiest role, in the order of display."""
        named: dict[Role, Names | Tolerances] = {
            "oec": self.oec,
            "guardrail": self.guardrails,
            "diagnostic": self.diagnostics,
            "quality": self.quality,
        }
        roles: dict[str, Role] = {}
        for role, names in named.items():
            for name in names:
                roles.setdefault(name, role)
        for name in self.latency if roles else ():
            roles.setdefault(name, "diagnostic")
        return roles


class Experiment(Questions, Serving, Conduct):
    variants: dict[Name, Weight] = Field(
        min_length=2, max_length=MAX_VARIANTS, description="Each variant with its planned share of units."
    )
    control: Name = Field(description="The variant that the others are compared with.")
    design: Design | None = Field(None, description="What is randomised, and how. Without it, units into variants.")
    description: str | None = Field(None, description="What is being tested.")
    start: Moment | None = Field(None, description="Earlier exposures do not count. Without it, the first exposure.")
    end: Moment | None = Field(None, description="When it really stopped. Nothing from then on counts.")
    phases: Phases = Field((), description="Changes of the weights, in order.")
    pre_period: Duration = Field(
        timedelta(days=14), description="How much history before the start to adjust for. 0 turns that off."
    )
    exclude: Exclusions = Field((), description="What to leave out of the analysis, each with its reason.")
    trigger: Trigger | None = Field(None, description="Analyse only the units that reached the change.")
    prediction: Lift | None = Field(None, description="The lift that the owner expects on the first OEC.")
    replicates: Name | None = Field(None, description="The key of the experiment that this one runs again.")
    holdout_of: Name | None = Field(None, description="The key of the shipped experiment that this one holds back.")
    aa: bool = Field(False, description="The variants are the same. History leaves such a test out.")

    @model_validator(mode="before")
    @classmethod
    def _sticky_bandit(cls, keys: object) -> object:
        """A bandit's weights will change, so its units must be remembered from the first."""
        design = keys.get("design") if isinstance(keys, dict) else None
        kind = design.get("kind") if isinstance(design, Mapping) else getattr(design, "kind", None)
        return {"sticky": True} | keys if isinstance(keys, dict) and kind == "bandit" else keys

    @property
    def lineage(self) -> Lineage:
        return Lineage(self.prediction, self.replicates, self.holdout_of, self.aa)

    @property
    def arms(self) -> tuple[str, ...]:
        """The variants, with the control first."""
        return self.control, *(name for name in self.variants if name != self.control)

    @property
    def weights(self) -> list[list[float]]:
        """The planned weights, by phase and then by arm."""
        splits = [self.variants, *(phase.weights for phase in self.phases)]
        return [[split.get(arm, 0.0) for arm in self.arms] for split in splits]
