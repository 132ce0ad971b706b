"""A flag's off switch."""

from twyman.service.platform import Actor, Platform
from twyman.service.refusals import ConflictError, require_fresh
from twyman.store import switches
from twyman.store.switches import Switch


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
