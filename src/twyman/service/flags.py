"""Where a flag stands, and its off switch."""

from dataclasses import dataclass
from typing import Any

from twyman.service.platform import Actor, Platform
from twyman.service.refusals import ConflictError, require_fresh
from twyman.service.workspace import Workspace
from twyman.store import switches
from twyman.store.switches import Switch


@dataclass(frozen=True)
class FlagStatus:
    key: str
    on: bool
    revision: int
    description: str | None
    value: Any
    default: Any


def status(workspace: Workspace, key: str) -> FlagStatus:
    flag = workspace.project.flags[key]
    on = flag.enabled and not workspace.is_off(key)
    return FlagStatus(key, on, workspace.changed_at("flags", key), flag.description, flag.value, flag.default)


def switch(
    platform: Platform, actor: Actor, key: str, *, on: bool, revision: int | None = None, reason: str = ""
) -> None:
    with platform.change(actor, reason) as change:
        workspace = change.workspace
        workspace.require("flags", key)
        require_fresh(key, workspace.changed_at("flags", key), revision)
        if on and not workspace.project.flags[key].enabled:
            raise ConflictError(f"The definition of {key} has `enabled: false`. Change that, and apply it.")
        if workspace.is_off(key) == on:
            switches.save(change.connection, actor.environment, Switch(key, not on, change.revision))
            change.record("on" if on else "off", f"flags.{key}")
