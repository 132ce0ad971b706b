"""A request to start, and what must happen to it next."""

from dataclasses import dataclass, field, replace
from datetime import datetime
from typing import Literal

from twyman.analysis.salt.balance import Balance
from twyman.lifecycle.gates import Gate

# It is `working` on gates or the salt, or `waiting` for an approval. The others are final.
State = Literal["working", "waiting", "started", "checked", "refused", "cancelled", "dropped"]

OPEN: tuple[State, ...] = ("working", "waiting")


@dataclass(frozen=True)
class Launch:
    id: str
    experiment: str
    run: int  # that it starts
    is_check: bool  # it only shows the gates
    state: State
    actor: str
    reason: str
    requested_at: datetime
    plan: str  # a digest of the definition that was asked for
    previous: str  # the state of the run before it
    share: float | None = None
    overrides: list[str] = field(default_factory=list)
    gates: list[Gate] = field(default_factory=list)
    balance: Balance | None = None
    balanced_for: str = ""  # the split, since another experiment may take its room in the layer meanwhile
    unbalanced: str = ""  # why the salt is unselected
    progress: str = ""
    outcome: str = ""  # why it was refused, cancelled or dropped
    ended_at: datetime | None = None

    @property
    def pending(self) -> list[str]:
        return [each.name for each in self.gates if each.is_pending]

    @property
    def next_state(self) -> State:
        """The salt comes last, so that it rests on the week before the real start."""
        if any(each.refuses for each in self.gates) and not self.is_check:
            return "refused"
        if self.pending:
            return "working"
        if self.is_check:
            return "checked"
        if any(each.needs_approval for each in self.gates):
            return "waiting"
        return "started" if self.balance or self.unbalanced else "working"

    def with_gates(self, *found: Gate) -> "Launch":
        """Each takes the place of the one with its name."""
        gates = {each.name: each for each in self.gates}
        for each in found:
            gates[each.name] = replace(
                each, overridden=each.name in self.overrides and each.status in ("failed", "waiting")
            )
        return replace(self, gates=list(gates.values()))
