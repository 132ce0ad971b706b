"""`twyman salt`: a spec or a table in, a salt that splits its units evenly out."""

from collections.abc import Mapping, Sequence
from contextlib import closing
from dataclasses import dataclass
from datetime import UTC, date, datetime
from typing import Any

from twyman.analysis.job import Job, Reporter, silent
from twyman.analysis.planning import options as planning
from twyman.analysis.planning.audience import Audience
from twyman.analysis.salt import search, table, week
from twyman.analysis.salt.balance import Balance
from twyman.analysis.timeline import instant
from twyman.api.analysis import given_options
from twyman.api.inputs import locate
from twyman.api.shown import Shown
from twyman.api.specs import find_spec, parse_as_of, read_spec
from twyman.engines import engine_for, open_engine
from twyman.errors import InputError, suggest
from twyman.lifecycle.configuration import configuration
from twyman.lifecycle.split import split_of
from twyman.lifecycle.standalone import at_full_traffic
from twyman.query.salts import Split
from twyman.render import salt as render
from twyman.spec.designs.groups import Grouped
from twyman.spec.load import Spec
from twyman.spec.table import TableOptions, table_options
from twyman.wording import listed
from twyman_sdk.hashing import boundaries

MOST_SALTS = 100_000


@dataclass(frozen=True, repr=False)
class Salt(Shown, Balance):
    """Prints as the command does."""

    def to_text(self) -> str:
        return "\n".join(
            [*render.lines(self.to_dict()), f'Before the start, give the experiment `salt: "{self.salt}"`.']
        )


def salt(
    data: object,
    *,
    experiment: str | None = None,
    as_of: str | date | None = None,
    frames: Mapping[str, object] | None = None,
    salts: int = search.SALTS,
    seed: int | None = None,
    engine: object = "duckdb",
    progress: Reporter | None = None,
    **options: Any,
) -> Salt:
    """Try `salts` salts on past data, and keep the one that balances the metrics best.

    `data` is a spec or a table, and each argument is the option of the same name in `twyman salt`. Raises
    `InputError`, with the place and the cure, for input that cannot be used.
    """
    given = given_options("salt", options)
    if not 2 <= salts <= MOST_SALTS:
        raise InputError(f"--salts: {salts:,} is out of range. Choose from 2 to {MOST_SALTS:,}.")
    tried = search.candidates(salts, seed)
    with closing(open_engine(engine_for(engine, [data, *(frames or {}).values()]))) as connection:
        job = Job(connection, progress or silent)
        if find_spec(data) or isinstance(data, Mapping):
            found = _of_spec(job, read_spec(data, given), experiment, parse_as_of(as_of), frames or {}, tried)
        elif experiment or as_of or frames:
            raise InputError("--experiment, --as-of and frames go with a spec. A table is read whole: leave them out.")
        else:
            found = _of_table(job, data, table_options(given), tried)
    return Salt(**vars(found))


def _of_spec(
    job: Job, spec: Spec, key: str | None, as_of: datetime | None, frames: Mapping[str, object], tried: Sequence[str]
) -> Balance:
    key, plan = spec.experiment(key)
    if plan.aa:
        raise spec.error(("experiments", key), "an A/A test checks chance itself, so it keeps an unselected salt.")
    if isinstance(plan.design, Grouped):
        why = "the search balances units, and this design draws groups. Keep an unselected salt."
        raise spec.error(("experiments", key, "design"), why)
    if not (plan.oec or plan.guardrails):
        raise spec.error(("experiments", key), "there is no metric to balance. Name one under `oec`.")
    now = datetime.now(UTC)
    start = min(instant(each, spec.project.timezone) for each in (as_of, plan.start, now) if each)
    served = at_full_traffic(spec, datetime.min.replace(tzinfo=UTC), winners={}, stopped=(), held={})
    split = split_of(spec.project, served, key)
    own = configuration(spec.project, served, public=False, environment="")["experiments"][key]["salt"]
    return week.balance(Audience(job, spec, key, frames, None), start, split, [own, *tried[1:]])


def _of_table(job: Job, data: object, options: TableOptions, tried: Sequence[str]) -> Balance:
    weights = dict(options.weights) or {"control": 1.0, "treatment": 1.0}
    planning.shares(weights)
    control = options.control or ("control" if "control" in weights else next(iter(weights)))
    if control not in weights:
        raise InputError(f"--control: --weights has no variant '{control}'. {suggest(control, weights)}")
    pool = table.pool(job, locate(data, "table", **options.spelling), options.unit, list(options.roles))
    split = Split(dict(zip(weights, boundaries(weights.values()), strict=True)), control)
    adjust = (
        f"This holds for the variants in this order, at full traffic. Adjust the analysis for "
        f"{listed(each.name for each in pool.metrics)} (--covariates), or its intervals will be too wide."
    )
    return search.search(job, pool, split, tried, notes=[adjust])
