"""`twyman init`: files in, a first spec out."""

import os
import shlex
from collections.abc import Collection, Mapping, Sequence
from contextlib import closing
from itertools import count
from pathlib import Path
from typing import Any

from pydantic import ValidationError

from twyman.analysis import guess
from twyman.analysis.draft import paths
from twyman.analysis.draft.experiments import propose_segments, read_experiments
from twyman.analysis.draft.metrics import Measurable, Proposal, read_source, slug
from twyman.analysis.draft.survey import Survey, is_table, open_inputs, survey
from twyman.analysis.draft.text import Draft, to_yaml
from twyman.analysis.job import Job, Reporter
from twyman.engines import open_engine
from twyman.errors import InputError
from twyman.query.relation import Relation
from twyman.spec.logs import Spelling
from twyman.wording import counted


def write_spec(files: Sequence[str], out: Path, spelling: Mapping[str, Any], progress: Reporter) -> str:
    """Write a spec for these files, globs or folders, unless they need none. Returns what to do next."""
    _check_target(out)
    spelling = _checked(spelling)
    with closing(open_engine()) as engine:
        job = Job(engine, progress)
        relations, unread = open_inputs(job, files, spelling)
        if len(relations) == 1 and not unread and is_table(job, relations[0]):
            return _table_advice(relations[0], spelling)
        draft = _draft(job, survey(relations, unread), spelling)
    text = to_yaml(draft, out.parent)
    try:
        with out.open("x", encoding="utf-8") as file:
            file.write(text)
    except OSError as error:
        raise InputError(f"{out}: cannot be written ({error.strerror}). Choose another place with --out.") from None
    return _advice(draft, out)


def _check_target(out: Path) -> None:
    if os.path.lexists(out):
        raise InputError(f"{out} exists, and is never overwritten. Move it, or choose another name with --out.")
    if out.suffix.lower() not in (".yaml", ".yml"):
        raise InputError(f"--out: end the name with .yaml, by which `twyman analyze` tells a spec. It is '{out}'.")


def _checked(spelling: Mapping[str, Any]) -> dict[str, Any]:
    try:
        return Spelling.model_validate(spelling).model_dump(exclude_unset=True)
    except ValidationError as error:
        problem = error.errors()[0]
        raise InputError(f"--{problem['loc'][0]}: {problem['msg']}.") from None


def _draft(job: Job, found: Survey, spelling: Mapping[str, str]) -> Draft:
    exposed = read_experiments(job, found.exposures)
    # Where one log holds events too, its columns may describe what happened after exposure.
    segments = [] if found.exposures in found.sources else propose_segments(job, found.exposures)
    sources: dict[str, Measurable] = {}
    metrics: dict[str, tuple[str, Proposal]] = {}
    for log in found.sources:
        name = _unused(slug(paths.stem(log.path)), sources)
        sources[name] = read_source(job, log, name)
        for metric in sources[name].metrics:
            wanted = f"{name}_{metric.name}" if metric.name in metrics and len(sources) > 1 else metric.name
            metrics[_unused(wanted, metrics)] = name, metric
    return Draft(found.exposures, exposed, segments, sources, metrics, found.left_out + exposed.left_out, spelling)


def _unused(name: str, taken: Collection[str]) -> str:
    return next(each for n in count(1) if (each := name if n == 1 else f"{name}_{n}") not in taken)


def _advice(draft: Draft, out: Path) -> str:
    experiments = draft.exposed.experiments
    command = ["twyman", "analyze", str(out), *([f"--experiment={experiments[0].key}"] if experiments[1:] else [])]
    sizes = f"{counted(len(experiments), 'experiment')} and {counted(len(draft.metrics), 'metric')}"
    lines = [f"Left out: {sentence}" for sentence in draft.left_out]
    lines.append(f"Wrote {out}, with {sizes}. Check the lines that say CHECK, and name the OEC.")
    return "\n".join([*lines, f"Next: {shlex.join(command)}"])


def _table_advice(table: Relation, spelling: Mapping[str, str]) -> str:
    variants = guess.variant_columns(table.columns)
    numbers = [column.name for column in table.columns if guess.is_measurement(column) and column.name not in variants]
    command = shlex.join(["twyman", "analyze", table.label, *(f"--{key}={value}" for key, value in spelling.items())])
    oec = shlex.quote(max(numbers, key=guess.is_outcome)) if numbers else "COLUMN"
    return (
        f"{table.label} is a table of units, which needs no spec, so nothing was written.\n"
        f"For a verdict, add the metric that decides, as in --oec {oec}.\nNext: {command}"
    )
