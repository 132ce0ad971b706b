"""The answer for one unit and one experiment or flag."""

from collections.abc import Mapping
from copy import deepcopy
from dataclasses import dataclass, field
from typing import Any, NamedTuple

Attributes = Mapping[str, Any]


class Meaning(NamedTuple):
    openfeature: str  # the nearest of OpenFeature's reasons
    words: str


REASONS = {
    "assigned": Meaning("SPLIT", "it is enrolled, and its bucket lies in this variant's range"),
    "sticky": Meaning("SPLIT", "it is enrolled, and the sticky store holds its first variant"),
    "override": Meaning("TARGETING_MATCH", "an override names it, so it is not enrolled"),
    "shipped": Meaning("STATIC", "this variant has been shipped"),
    "draft": Meaning("DISABLED", "the experiment has not started"),
    "stopped": Meaning("DISABLED", "the experiment has been stopped"),
    "aborted": Meaning("DISABLED", "its own variant has been aborted"),
    "not_targeted": Meaning("STATIC", "it is not targeted"),
    "no_unit": Meaning("STATIC", "there is no usable id"),
    "no_group": Meaning("STATIC", "groups are randomised, and its own is not given"),
    "unlisted": Meaning("STATIC", "its group is not among those that were drawn"),
    "holdout": Meaning("STATIC", "a holdout keeps it back"),
    "layer": Meaning("STATIC", "it is outside this experiment's part of the layer"),
    "traffic": Meaning("STATIC", "it is outside the share that is served"),
    "requests": Meaning("STATIC", "only a fraction of its requests get its variant, and this one does not"),
    "no_sticky_store": Meaning("STATIC", "the weights can change, so only a caller with a sticky store enrols units"),
    "server_only": Meaning("STATIC", "the rules name people, so a browser's configuration leaves them out"),
    "rule": Meaning("TARGETING_MATCH", "a rule of the flag takes it in"),
    "disabled": Meaning("DISABLED", "the flag is switched off"),
    "unknown_key": Meaning("ERROR", "there is no experiment or flag with this key"),
    "no_config": Meaning("ERROR", "no configuration has arrived yet"),
    "bad_config": Meaning("ERROR", "this SDK cannot read the rules"),
    "error": Meaning("ERROR", "the attributes or the sticky store raised an exception"),
}


@dataclass(frozen=True, slots=True)
class Assignment:
    """Made once for each variant and reason and then shared, so it hands out copies of what could be changed."""

    key: str
    variant: str | None  # None when not even the control is known
    reason: str  # a key of `REASONS`
    enrolled: bool = False  # only then is there an exposure
    version: int = 0
    warm_up: bool = False
    _value: Any = field(default=None, repr=False, hash=False)
    _params: dict[str, Any] = field(default_factory=dict, repr=False, hash=False)
    until: int | None = field(default=None, repr=False, hash=False)  # when a switchback's block ends, in Unix seconds

    @property
    def value(self) -> Any:
        """A flag's value, or an experiment's variant."""
        return deepcopy(self._value)

    @property
    def params(self) -> dict[str, Any]:
        return deepcopy(self._params)
