"""The draft as commented YAML."""

import re
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from datetime import timedelta
from pathlib import Path

from twyman.analysis.draft import paths
from twyman.analysis.draft.experiments import Exposed, Seen
from twyman.analysis.draft.metrics import Measurable, Proposal
from twyman.analysis.draft.survey import Log
from twyman.wording import listed

_COMMENT_COLUMN = 36
_WIDTH = 116
_RESERVED = ("null", "true", "false", "yes", "no", "on", "off", "y", "n")  # with YAML 1.1's, for other readers


@dataclass(frozen=True)
class Draft:
    log: Log
    exposed: Exposed
    segments: list[str]
    sources: dict[str, Measurable]
    metrics: dict[str, tuple[str, Proposal]]  # each with its source
    left_out: list[str]
    spelling: Mapping[str, str]


def to_yaml(draft: Draft, folder: Path) -> str:
    """For a file in `folder`."""
    opening = [
        "# Guessed from the files by `twyman init`. Before you trust a verdict, check each line that says CHECK.",
        *(f"# Left out: {_escaped(sentence)}" for sentence in draft.left_out),
        "",
        _line("timezone: UTC", "CHECK: the zone of times that carry no offset"),
    ]
    sections = [opening, _exposures(draft, folder), _sources(draft, folder), _metrics(draft), ["experiments:"]]
    experiments = ["\n".join(_experiment(each, draft)) for each in draft.exposed.experiments]
    return "\n\n".join("\n".join(section) for section in sections) + "\n" + "\n\n".join(experiments) + "\n"


def _exposures(draft: Draft, folder: Path) -> Iterator[str]:
    yield _line("exposures:", "a row each time that a unit saw a variant")
    keys = {"variant": draft.exposed.variant, "experiment": draft.exposed.experiment, **draft.spelling}
    yield from _log(draft.log, keys, folder, "  ")


def _sources(draft: Draft, folder: Path) -> Iterator[str]:
    yield _line("sources:", "a row an event")
    for name, source in draft.sources.items():
        yield f"  {_scalar(name)}:"
        yield from _log(source.log, {"id": source.event_id, **draft.spelling}, folder, "    ")


def _log(log: Log, more: Mapping[str, str | None], folder: Path, indent: str) -> Iterator[str]:
    keys = {"path": paths.relative(log.path, folder), "unit": log.unit, "time": log.time, **more}
    comments = {"unit": "CHECK: what was randomised", "id": "rows that repeat an id count once"}
    for key, value in keys.items():
        if value:
            yield _line(f"{indent}{key}: {_scalar(value)}", comments.get(key, ""))
    if others := [column.name for column in log.others if column.name not in keys.values()]:
        yield f"{indent}# Other columns: {_escaped(listed(others, most=7))}"


def _metrics(draft: Draft) -> Iterator[str]:
    yield _line("metrics:", "each counts from a unit's first exposure; `window: 7d` limits that")
    width = max(len(_scalar(name)) for name in draft.metrics) + 1
    for name, (source, metric) in draft.metrics.items():
        keys = {"kind": metric.kind} | ({"source": source} if len(draft.sources) > 1 else {}) | metric.keys
        pairs = ", ".join(f"{key}: {_scalar(value)}" for key, value in keys.items())
        yield f"  {_scalar(name) + ':':<{width}} {{{pairs}}}"


def _experiment(seen: Seen, draft: Draft) -> Iterator[str]:
    yield f"  {_scalar(seen.key)}:"
    # Weights taken from the data would hide a sample ratio mismatch.
    yield _line("    variants:", "CHECK: equal weights are assumed. Give the planned split, not the observed")
    yield from (f"      {_scalar(name)}: 1" for name in seen.variants)
    doubt = "" if seen.control_is_plain else "CHECK: the names do not say which is the control"
    yield _line(f"    control: {_scalar(seen.variants[0])}", doubt)
    yield _line(f"    start: {seen.first_day}", "the day of the first exposure")
    yield _line(f"    # end: {seen.last_day + timedelta(days=1)}", "once it has stopped; the exposures end before this")
    yield _line("    # duration: 14d", "CHECK: the length planned beforehand. With it, daily looks are safe")
    oec = max(draft.metrics, key=lambda name: draft.metrics[name][1].promise)
    yield _line(f"    # oec: [{_scalar(oec)}]", "CHECK: what decides whether to ship. Until then: undecided")
    lower = [name for name, (_, metric) in draft.metrics.items() if "goal" in metric.keys]
    if guardrail := next((name for name in [*lower, *draft.metrics] if name != oec), None):
        yield _line(
            f"    # guardrails: {{{_scalar(guardrail)}: 2%}}", "what must not be harmed, and the harm tolerated"
        )
    yield from _list("diagnostics", draft.metrics)
    if draft.segments:
        yield from _list("segments", draft.segments, "CHECK: only what is known before exposure")


def _list(key: str, names: Iterable[str], comment: str = "") -> Iterator[str]:
    items = [_scalar(name) for name in names]
    if len(flow := f"    {key}: [{', '.join(items)}]") + len(comment) <= _WIDTH:
        yield _line(flow, comment)
    else:
        yield _line(f"    {key}:", comment)
        yield from (f"      - {item}" for item in items)


def _line(text: str, comment: str) -> str:
    return f"{text:<{_COMMENT_COLUMN - 2}}  # {comment}" if comment else text


def _scalar(text: str) -> str:
    if re.fullmatch(r"(?:[A-Za-z_]|\.\./)[\w./*-]*", text, re.ASCII) and text.lower() not in _RESERVED:
        return text
    return '"' + _escaped(text.replace("\\", "\\\\").replace('"', '\\"')) + '"'


def _escaped(text: str) -> str:
    """On one line, so that users' text cannot leave its quotes or its comment."""
    return "".join(each if each.isprintable() else f"\\U{ord(each):08x}" for each in text)
