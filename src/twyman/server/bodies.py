"""What the REST API's requests hold."""

from typing import Annotated, Any

from pydantic import BaseModel, ConfigDict, Field

from twyman.spec.serving import Portion
from twyman.store.keys import Scope

MOST_REASON = 2000
NO_NUL = r"^[^\x00]*$"

Text = Annotated[str, Field(max_length=MOST_REASON, pattern=NO_NUL)]
Unit = Annotated[Text, Field(min_length=1, coerce_numbers_to_str=True)]


class _Body(BaseModel):
    model_config = ConfigDict(extra="forbid")


class Reasoned(_Body):
    reason: Text = Field("", description="Why, for the audit log.")


class Action(Reasoned):
    revision: int | None = Field(None, description="The revision that you last saw. If it is stale, the answer is 409.")


class Start(Action):
    share: Portion | None = Field(None, gt=0, description="Such as 10%. Without it, the ramp's first step, or 100%.")
    override: list[Text] = Field([], max_length=100, description="Gates to start in spite of. It needs a `reason`.")


class Share(Action):
    share: Portion = Field(gt=0, description="How much of the experiment's traffic to enrol, such as 50%.")


class Ship(Action):
    variant: Text | None = Field(None, description="May be left out when there is one treatment.")


class Switch(Action):
    on: bool = Field(description="With false, everyone gets the flag's default.")


class Apply(Action):
    text: str = Field(description="The spec, as YAML or JSON.")
    label: Text = Field("twyman.yaml", description="What messages call it.")
    folder: Text | None = Field(
        None, description="What its paths are relative to. Without it, the first allowed folder."
    )
    prune: bool = Field(False, description="Remove the definitions that it leaves out.")
    dry_run: bool = Field(False, description="Only show what would change.")


class NewKey(Reasoned):
    scope: Scope
    name: Text = Field("", description="Who or what will hold it.")


class Erase(Reasoned):
    unit: Unit


class Explain(_Body):
    unit: Unit
    attributes: dict[str, Any] = {}
    key: Text | None = Field(None, description="One experiment or flag. Without it, all.")
    public: bool = Field(False, description="Answer as a browser key's configuration would.")
