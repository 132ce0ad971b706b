"""`twyman design switchback`: blocks of time, and the variant that each one draws."""

import secrets
from collections import Counter
from collections.abc import Sequence
from datetime import UTC, datetime, timedelta

import pyarrow as pa

from twyman.analysis.planning.options import parsed
from twyman.analysis.timeline import instant
from twyman.api.designs.groups import HALVES, checked, require_plain_text, tomorrow
from twyman.api.designs.proposal import Proposal
from twyman.designs import switchbacks
from twyman.errors import InputError
from twyman.render.exhibit import Exhibit, Grid
from twyman.spec.designs.groups import Switchback
from twyman.spec.values import in_zone, parse_duration, parse_moment
from twyman.wording import counted, listed, percent
from twyman.wording import duration as in_words

MOST_ROWS = 200_000
_SHOWN_ROWS = 12
_OPTIONS = {name: f"--{name}" for name in ("block", "washout", "duration", "by", "salt")} | {"offset": "--start"}


def switchback(
    *,
    block: str = "2h",
    washout: str | None = None,
    duration: str = "14d",
    by: str | None = None,
    values: Sequence[str] = (),
    start: str | None = None,
    salt: str | None = None,
    key: str | None = None,
) -> Proposal:
    """Each argument is the option of the same name."""
    key, length = key or "switchback", parsed("--block", parse_duration, block)
    if values and not by:
        raise InputError("--values lists the values of an attribute. Name it with --by, such as --by city.")
    require_plain_text("--values", [by or "", *values])
    begins = in_zone(parsed("--start", parse_moment, start) if start else tomorrow(), "UTC")
    seconds = max(int(length.total_seconds()), 1)
    offset = int(begins.timestamp()) % seconds
    keys = {"kind": "switchback", "block": block, "washout": washout or _spelled(seconds // 8)}
    keys |= ({"offset": _spelled(offset)} if offset else {}) | ({"by": by} if by else {})
    salt = salt or f"s{secrets.token_hex(8)}"
    experiment = {**HALVES, "design": keys, "salt": salt, "start": begins.isoformat(), "duration": duration}
    plan = checked(key, experiment, _OPTIONS)
    design = plan.design
    assert isinstance(design, Switchback) and plan.duration

    blocks = switchbacks.whole_blocks(design, instant(begins, "UTC"), instant(begins + plan.duration, "UTC"))
    groups: list[str | None] = [*dict.fromkeys(values)] if by else [None]
    if len(blocks) * len(groups) > MOST_ROWS:
        raise InputError(
            f"--block: the schedule would have over {MOST_ROWS:,} rows. Use longer blocks, or fewer values."
        )
    rows = [
        ({by: group} if by else {}) | _times(design, each) | {"variant": variant}
        for group in groups
        for each, variant in zip(blocks, switchbacks.schedule(salt, plan.variants, blocks, group), strict=True)
    ]
    drawn, lost = Counter(each["variant"] for each in rows), design.washout / design.block
    sentences = [
        f"{in_words(plan.duration)} hold {counted(len(blocks), 'block')} of {in_words(design.block)}"
        + (f", which each {by} draws for itself." if by else "."),
        f"The first {in_words(design.washout)} of each block go unanalysed, which loses {percent(lost)} of the time."
        if lost
        else "There is no washout, so any effect that outlasts its block hides part of the lift.",
        *[f"Make --washout as long as an effect lingers: {keys['washout']} is only an eighth of the block."]
        * (washout is None),
        f"The draw gives {listed(f'{name} {drawn[name]:,}' for name in plan.variants)}. It holds for `twyman config`, "
        "and for switching by hand. A server draws its own salt at each start."
        if rows
        else f"For the schedule, list the values of {by} with --values.",
    ]
    header = [str(name).replace("_", " ").capitalize() for name in rows[0]] if rows else []
    shown = [list(map(str, each.values())) for each in rows[:_SHOWN_ROWS]]
    grids = [Grid("The first blocks", header, shown, len(header))] * bool(rows)
    meaning = "Everyone gets one variant at a time, and each block of time tosses its own coin."
    figures = {"blocks": len(blocks), "share_lost": lost, "schedule": rows}
    tables = {f"{key}-schedule.csv": pa.Table.from_pylist(rows)} if rows else {}
    return Proposal(key, experiment, [Exhibit("Switchback", meaning, sentences, grids)], figures, tables)


def _times(design: Switchback, block: int) -> dict[str, str]:
    start = datetime(1970, 1, 1, tzinfo=UTC) + timedelta(microseconds=switchbacks.start_of(design, block))
    moments = {"start": start, "analysed_from": start + design.washout, "end": start + design.block}
    return {name: f"{each:%Y-%m-%d %H:%M:%S}Z" for name, each in moments.items()}


def _spelled(seconds: int) -> str:
    size, unit = next(each for each in ((3600, "h"), (60, "m"), (1, "s")) if seconds % each[0] == 0)
    return f"{seconds // size}{unit}"
