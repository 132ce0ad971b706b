"""What the exposure log says about its experiments."""

from dataclasses import dataclass
from datetime import date

from twyman.analysis import guess
from twyman.analysis.draft.survey import Log, first, variety
from twyman.analysis.job import Job
from twyman.analysis.timeline import moment
from twyman.errors import InputError
from twyman.query import inspection
from twyman.query.relation import Holds
from twyman.spec.experiment import MAX_VARIANTS
from twyman.spec.values import fold
from twyman.wording import counted

_UNNAMED = "my-experiment"
_SEGMENT_VALUES = range(2, 21)
_MOST_SEGMENTS = 5


@dataclass(frozen=True)
class Seen:
    key: str
    variants: list[str]  # the control first
    control_is_plain: bool
    first_day: date
    last_day: date


@dataclass(frozen=True)
class Exposed:
    variant: str
    experiment: str | None
    experiments: list[Seen]  # the latest first
    left_out: list[str]


def read_experiments(job: Job, log: Log) -> Exposed:
    job.progress(f"Reading {log.path}")
    variant = guess.variant_columns(log.others)[0]
    experiment = first(guess.experiment_columns(log.others))
    found = job.engine.fetch(inspection.variants(log.relation, log.time, variant, experiment))
    keys = found["experiment"].tolist() if experiment else [_UNNAMED] * len(found["variant"])
    rows: dict[str, list[int]] = {}
    for place, key in enumerate(keys):
        rows.setdefault(fold(key), []).append(place)

    usable, left_out = [], []
    for places in rows.values():
        key = min(keys[place] for place in places)
        if 2 <= len(places) <= MAX_VARIANTS:
            span = int(found["t0"][places].min()), int(found["t1"][places].max())
            usable.append(_seen(key, sorted(found["variant"][places].tolist()), *span))
        else:
            whose = f"The experiment '{key}'" if experiment else log.path
            left_out.append(f"{whose} has {counted(len(places), 'variant')} in the column '{variant}'.")
    if not usable:
        cause = " ".join(sorted(left_out)[:3]) or f"{log.path} has no row with a time, a variant and any experiment."
        raise InputError(f"{cause} An experiment needs 2 to {MAX_VARIANTS} variants: check the exposure log.")
    usable.sort(key=lambda each: (-each.first_day.toordinal(), each.key))
    return Exposed(variant, experiment, usable, sorted(left_out))


def _seen(key: str, variants: list[str], earliest: int, latest: int) -> Seen:
    controls = guess.controls(variants)
    control = (controls or variants)[0]
    ordered = [control, *(name for name in variants if name != control)]
    return Seen(key, ordered, len(controls) == 1, moment(earliest).date(), moment(latest).date())


def propose_segments(job: Job, log: Log) -> list[str]:
    """Text columns with few values. Numbers and flags are left alone, since they may be outcomes."""
    roles = (guess.variant_columns, guess.experiment_columns, guess.event_columns)
    names = [
        column.name
        for column in log.others
        if column.holds is Holds.TEXT and not guess.is_identifier(column.name)
        if not any(role([column]) for role in roles)
    ]
    if not names:
        return []
    _, counts = variety(job, log.relation, names, fold=True)
    return [name for name, count in zip(names, counts, strict=True) if count in _SEGMENT_VALUES][:_MOST_SEGMENTS]
