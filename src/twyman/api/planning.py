"""`twyman.plan`: a baseline or a spec in, the size of an experiment out."""

import os
from collections.abc import Mapping
from contextlib import closing
from dataclasses import dataclass, field, fields
from datetime import date
from pathlib import Path
from typing import Any

from twyman.analysis.job import Job, Reporter, silent
from twyman.analysis.planning import baseline as from_baseline
from twyman.analysis.planning.answer import Answer
from twyman.analysis.planning.options import Figure, Options, Weights
from twyman.api import outputs
from twyman.api.shown import Shown
from twyman.api.specs import find_spec, parse_as_of, read_spec
from twyman.errors import InputError


@dataclass(frozen=True, repr=False)
class Plan(Shown, outputs.Page, Answer):
    """Prints as the command does, and renders as a page in a notebook."""

    _read_files: frozenset[Path] = field(default=frozenset(), compare=False)

    @classmethod
    def of(cls, answer: Answer, read_files: frozenset[Path] = frozenset()) -> "Plan":
        return cls(**{each.name: getattr(answer, each.name) for each in fields(Answer)}, _read_files=read_files)

    def to_text(self) -> str:
        from twyman.render.plan import to_text

        return to_text(self)

    def to_html(self) -> str:
        from twyman.render.plan_page import to_html

        return to_html(self)

    def _repr_html_(self) -> str:
        from twyman.render.plan_page import to_html

        return to_html(self, embedded=True)


def plan(
    spec: str | os.PathLike[str] | Mapping[str, Any] | None = None,
    *,
    baseline: Figure | None = None,
    sd: Figure | None = None,
    skewness: Figure | None = None,
    mde: Figure | None = None,
    units: Figure | None = None,
    weeks: Figure | None = None,
    daily_units: Figure | None = None,
    weights: Weights | None = None,
    power: Figure | None = None,
    alpha: Figure | None = None,
    sides: int | None = None,
    fixed: bool = False,
    cluster_size: Figure | None = None,
    icc: Figure | None = None,
    size_variation: Figure | None = None,
    experiment: str | None = None,
    source: str | None = None,
    as_of: str | date | None = None,
    frames: Mapping[str, object] | None = None,
    engine: object = "duckdb",
    progress: Reporter | None = None,
) -> Plan:
    """Size an experiment, from a `baseline` or from the past events of a `spec` (a path, or a dict).

    With `mde` it gives the units and weeks; with a size (`units` or `weeks`), the detectable effect; with both, the
    power. Each argument is the option of the same name in `twyman plan`, and `frames` is as in `twyman.analyze`.

    Raises `InputError`, with the cure, for a plan that is impossible.
    """
    options = Options(
        baseline,
        sd,
        skewness,
        mde,
        units,
        weeks,
        daily_units,
        weights,
        power,
        alpha,
        sides,
        fixed,
        cluster_size,
        icc,
        size_variation,
    )
    if spec is None:
        if experiment or source or as_of or frames:
            raise InputError("--experiment, --source, --as-of and frames go with a spec. Name one, or leave them out.")
        return Plan.of(from_baseline.plan(options))
    from twyman.analysis.planning import from_spec
    from twyman.engines import engine_for, open_engine

    path = find_spec(spec)
    if not (path or isinstance(spec, Mapping)):
        raise InputError("Planning reads a spec, such as twyman.yaml, and this is not one. Or give --baseline alone.")
    loaded = read_spec(spec, {})
    origin = from_spec.Origin(experiment, source, parse_as_of(as_of), frames or {})
    with closing(open_engine(engine_for(engine, (frames or {}).values()))) as connection:
        answer = from_spec.plan(Job(connection, progress or silent), loaded, origin, options)
        return Plan.of(answer, frozenset({*connection.files, *([path.absolute()] if path else [])}))
