"""What a start freezes: everything that decides who sees what, and how the result is judged.

The keys that stay free are listed, so a key that the spec gains is frozen until someone decides otherwise.
"""

from collections.abc import Iterator, Mapping
from typing import Any

from pydantic import BaseModel

from twyman.service.documents import FILE, Document, Item, meant, put_together, with_parts, without
from twyman.spec.problem import KeyPath
from twyman.spec.project import Project

DEFAULT_PLAN = "14d"
TIMES = ("start", "end", "phases")  # a run has its own

_SETTINGS = ("timezone", "exposures")
FREE = {
    "experiments": (
        "description", "diagnostics", "quality", "latency", "segments", "segment_pairs", "exclude", "overrides", "ramp",
        "traffic", "owners", *TIMES,
    ),
    "metrics": ("description", "owners", "parent", "twin", "record"),
    "sources": ("lag",),
}  # fmt: skip


def freeze(bodies: Mapping[Item, Any], project: Project, key: str) -> Document:
    """A spec of the experiment alone, with its decision metrics and their sources."""
    experiment, body = project.experiments[key], bodies["experiments", key]
    metrics = with_parts(project, [*experiment.oec, *experiment.guardrails])
    readers = [experiment.trigger, *(project.metrics[name] for name in metrics)]
    sources = [source for each in readers if (source := getattr(each, "source", None))]

    items = [("experiments", key), *(("metrics", name) for name in metrics), *(("sources", name) for name in sources)]
    document = put_together({item: without(meant(item, bodies[item]), *FREE[item[0]]) for item in items})
    if not experiment.is_sequential:
        document["experiments"][key]["duration"] = DEFAULT_PLAN
    return document | {name: body[FILE][name] for name in _SETTINGS if name in body[FILE]}


def violations(frozen: Document, proposed: Document) -> Iterator[KeyPath]:
    """The keys whose meaning differs. Another spelling, such as 2w for 14d, is no difference."""
    if repr(frozen) == repr(proposed):  # unlike ==, this sees the order of the variants
        return
    before, after = Project.model_validate(frozen), Project.model_validate(proposed)
    for name in _SETTINGS:
        if getattr(before, name) != getattr(after, name):
            yield (name,)
    for section in FREE:
        old, new = getattr(before, section), getattr(after, section)
        for name in old.keys() & new.keys():
            yield from ((section, name, key) for key in _differing(old[name], new[name]))


def _differing(old: BaseModel, new: BaseModel) -> list[str]:
    if type(old) is not type(new):
        return ["kind"]
    ordered = ("variants", "steps")
    return [
        key
        for key, value in old
        if value != getattr(new, key) or (key in ordered and list(value) != list(getattr(new, key)))
    ]


def overlay(document: Document, frozen: Document) -> Document:
    """Today's definitions, with the frozen ones in their place."""
    merged = without(document, *_SETTINGS) | {name: frozen[name] for name in _SETTINGS if name in frozen}
    for section, free in FREE.items():
        current = merged[section] = dict(document.get(section, {}))
        for name, body in frozen.get(section, {}).items():
            current[name] = body | {key: value for key, value in current.get(name, {}).items() if key in free}
    return merged
