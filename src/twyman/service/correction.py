"""The one way to change a frozen metric or source: openly, with a reason, and for every run that it decides."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from twyman.errors import InputError, suggest
from twyman.lifecycle.run import Run
from twyman.service import apply, diffs, documents, experiments, frozen, protection
from twyman.service.documents import Item
from twyman.service.platform import Actor, Platform
from twyman.service.refusals import ConflictError, require_fresh
from twyman.service.workspace import Workspace
from twyman.store import definitions

_SECTIONS = ("metrics", "sources")


@dataclass(frozen=True)
class Corrected:
    subject: str  # such as `metrics.revenue`
    lines: list[str]  # what changed
    experiments: list[str]  # whose runs now use it


def correct(
    platform: Platform,
    actor: Actor,
    name: str,
    text: str,
    *,
    label: str = "twyman.yaml",
    folder: str | None = None,
    ended: Sequence[str] = (),
    revision: int | None = None,
    reason: str = "",
) -> Corrected:
    """Only `name` is taken from the spec. Of the runs that have ended, only those in `ended` are corrected."""
    if not reason.strip():
        raise InputError("A correction can change a verdict, so it needs a reason. Give --reason.")
    _, given = apply.admitted(platform, text, label, folder)
    item = _item(name, [each for each in given if each[0] in _SECTIONS], label)
    with platform.change(actor, reason) as change:
        before, subject = change.workspace, ".".join(item)
        before.require(*item)
        require_fresh(subject, before.changed_at(*item), revision)
        old = before.definitions[item]
        new = replace(old, version=old.version + 1, body=given[item], revision=change.revision, created_at=change.now)
        after = replace(before, definitions={**before.definitions, item: new})
        documents.validated(documents.put_together(after.bodies), f"The server's definitions, with this {name}")
        running = [run for run in before.runs.values() if run.is_running]
        chosen = [*running, *(experiments.started_run(change, key, revision) for key in dict.fromkeys(ended))]
        runs = {run.experiment: fixed for run in chosen if (fixed := _refrozen(after, run, item)) != run}
        if not ((lines := list(diffs.lines(old.body, new.body))) or runs):
            raise ConflictError(f"{label} defines {name} as the server does already. Edit it there first.")
        definitions.add(change.connection, actor.environment, [new])
        change.record("correct", subject, version=new.version, lines=lines)
        for run in runs.values():
            experiments.save(change, run, "correct", definition=subject, lines=lines)
    return Corrected(subject, lines, list(runs))


def _item(name: str, items: Sequence[Item], label: str) -> Item:
    found = [each for each in items if name in (each[1], ".".join(each))]
    if len(found) > 1:
        raise InputError(f"{name} is both a metric and a source. Write metrics.{name} or sources.{name}.")
    if not found:
        raise InputError(f"{label} has no metric or source '{name}'. {suggest(name, [each[1] for each in items])}")
    return found[0]


def _refrozen(after: Workspace, run: Run, item: Item) -> Run:
    section, name = item
    if name not in run.definition.get(section, {}):
        return run
    if others := [path for path in protection.departures(after, run) if path[:2] != item]:
        raise ConflictError(
            f"{run.experiment} ran with another {'.'.join(map(str, others[0]))} than today's, so {name} alone cannot "
            "be corrected for it. Apply the definitions that it ran with first."
        )
    today = frozen.freeze(after.bodies, after.project, run.experiment)
    return replace(run, definition=run.definition | {each: today[each] for each in _SECTIONS if each in today})
