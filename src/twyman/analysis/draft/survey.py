"""Sorts the files into one exposure log and the event logs."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from twyman.analysis import guess
from twyman.analysis.draft import paths
from twyman.analysis.job import Job
from twyman.errors import InputError
from twyman.query import inspection
from twyman.query.relation import Column, Relation, lookup
from twyman.spec.location import Location
from twyman.wording import listed


@dataclass(frozen=True)
class Log:
    relation: Relation
    unit: str
    time: str

    @property
    def path(self) -> str:
        return self.relation.label

    @property
    def others(self) -> list[Column]:
        return [column for column in self.relation.columns if column.name not in (self.unit, self.time)]


@dataclass(frozen=True)
class Survey:
    exposures: Log
    sources: list[Log]
    left_out: list[str]  # a sentence for each file that is not used


def first(names: Sequence[str]) -> str | None:
    return names[0] if names else None


def variety(job: Job, relation: Relation, columns: Sequence[str], *, fold: bool = False) -> tuple[int, list[int]]:
    """The number of rows, and of each column's different values."""
    found = job.engine.fetch(inspection.variety(relation, columns, fold=fold))
    return int(found["n"][0]), [int(found[f"c{place}"][0]) for place in range(len(columns))]


def open_inputs(job: Job, given: Sequence[str], spelling: Mapping[str, Any]) -> tuple[list[Relation], list[str]]:
    """One relation for each set of files that belong together, and the reasons why others cannot be read."""

    def attach(path: str) -> Relation:
        job.progress(f"Opening {path}")
        return job.engine.attach(Location(path, path, **spelling))

    groups: dict[object, list[Path]] = {}
    unread: dict[Path, str] = {}
    for file in dict.fromkeys(file for path in given for file in paths.files_of(path)):
        try:
            groups.setdefault(_kind(file, attach(str(file)).columns), []).append(file)
        except InputError as error:
            unread[file] = str(error)
    # A stray file can be left out, but not a part of a log.
    families = {(paths.family(file), file.suffix) for files in groups.values() for file in files}
    for file, reason in unread.items():
        if (paths.family(file), file.suffix) in families:
            raise InputError(reason)
    if not groups:
        raise InputError(
            "\n".join(unread.values()) or f"There is nothing in {listed(given)}. Name files that hold rows."
        )
    named = [[path] if (path := paths.one_path(files, given)) else map(str, files) for files in groups.values()]
    return [attach(path) for group in named for path in group], list(unread.values())


def _kind(file: Path, columns: Sequence[Column]) -> object:
    """Files with the same columns are one log, unless only their names tell clicks from purchases."""
    says_what = guess.event_columns(columns) or guess.variant_columns(columns)
    return frozenset(column.name for column in columns), None if says_what else paths.family(file)


def is_table(job: Job, relation: Relation) -> bool:
    """Whether a lone input holds results by unit, as opposed to rows in time."""
    unit = first(guess.unit_columns(relation.columns))
    if not unit or not guess.time_columns(relation.columns):
        return True
    variants = guess.variant_columns(relation.columns)
    measured = any(guess.is_measurement(column) for column in relation.columns if column.name not in variants)
    rows, [units] = variety(job, relation, [unit])
    return measured and units == rows


def survey(relations: Sequence[Relation], unread: Sequence[str]) -> Survey:
    exposed = _exposure_log(relations, unread)
    rest = [relation for relation in relations if relation is not exposed]
    unit, time = _shared_unit(exposed, rest), first(guess.time_columns(exposed.columns))
    if not unit or not time:
        raise InputError(f"{_lacking(exposed, unit)} Name that column user_id or timestamp, as the case may be.")
    sources, left_out = [], list(unread)
    for relation in rest:
        same = lookup(relation, unit)
        theirs = same.name if same else first(guess.unit_columns(relation.columns))
        if theirs and (when := first(guess.time_columns(relation.columns))):
            sources.append(Log(relation, theirs, when))
        else:
            left_out.append(_lacking(relation, theirs))
    exposures = Log(exposed, unit, time)
    if not sources and not (guess.event_columns(exposed.columns) or any(map(guess.is_measurement, exposures.others))):
        cure = f"{exposed.label} is an exposure log, and there is nothing to measure. Name the event logs too."
        raise InputError("\n".join([cure, *left_out]))
    return Survey(exposures, sources or [exposures], left_out)


def _exposure_log(relations: Sequence[Relation], unread: Sequence[str]) -> Relation:
    candidates = [relation for relation in relations if guess.variant_columns(relation.columns)]
    if not candidates:
        cure = (
            f"There is no column of variants in {listed(each.label for each in relations)}. Name the exposure log "
            "too, with a column called variant, variation, arm or group."
        )
        raise InputError("\n".join([cure, *unread]))
    signs = [
        (bool(guess.time_columns(each.columns)), *guess.exposure_signs(paths.stem(each.label), each.columns))
        for each in candidates
    ]
    best = [each for each, sign in zip(candidates, signs, strict=True) if sign == max(signs)]
    if len(best) > 1:
        raise InputError(
            f"{listed(each.label for each in best)} each look like the exposure log. If they are its parts, put them "
            "in a folder of their own, with the same columns. If not, put `exposures` in the name of the one that is."
        )
    return best[0]


def _shared_unit(exposed: Relation, rest: Sequence[Relation]) -> str | None:
    """An id that the event logs have too, where there is one."""
    shared = [column for column in exposed.columns if any(lookup(other, column.name) for other in rest)]
    taken = [*guess.variant_columns(shared), *guess.experiment_columns(shared), *guess.event_id_columns(shared)]
    ids = [column for column in shared if column.name not in taken]
    unusual = [column.name for column in ids if guess.is_identifier(column.name)]
    return first(guess.unit_columns(ids) or guess.unit_columns(exposed.columns) or unusual)


def _lacking(relation: Relation, unit: str | None) -> str:
    return f"{relation.label} has no column that looks like {'a time' if unit else 'the id of a unit'}."
