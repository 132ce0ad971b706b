"""Re-randomisation: of many salts, the one with the smallest worst |z| between a treatment and the control."""

import random
from collections.abc import Sequence

import numpy as np

from twyman.analysis.job import Job
from twyman.analysis.salt.balance import Balance, Draw, Gap
from twyman.analysis.salt.pool import Pool
from twyman.errors import InputError
from twyman.query import salts
from twyman.query.salts import Split
from twyman.scorecard import Period
from twyman.stats.moments import Array
from twyman.wording import counted

SALTS = 1000
FEWEST_SALTS = 10
FEWEST_IN_AN_ARM = 10
_HASHES_A_STEP = 20_000_000  # between reports of progress
_MOST_A_STEP = 500


def candidates(count: int, seed: int | None = None) -> list[str]:
    draw = random.SystemRandom() if seed is None else random.Random(seed)
    return [f"{draw.getrandbits(64):016x}" for _ in range(count)]


def search(
    job: Job,
    pool: Pool,
    split: Split,
    tried: Sequence[str],
    *,
    most_hashes: int | None = None,
    period: Period | None = None,
    notes: Sequence[str] = (),
) -> Balance:
    """The first salt is the one to beat. `most_hashes` drops salts and never units: a sample balances only itself."""
    if not pool.metrics:
        raise InputError("No decision metric differs between these units, so there is nothing to balance.")
    if most_hashes and (affordable := max(most_hashes // pool.units, FEWEST_SALTS)) < len(tried):
        notes = [*notes, f"To bound the time, {affordable:,} salts were tried, each on all {pool.units:,} units."]
        tried = tried[:affordable]
    counts, sums = _tallies(job, pool, split, tried)
    arms = list(split.ends)
    control = arms.index(split.control)
    treatments = [arm for arm, share in enumerate(split.shares.values()) if share and arm != control]
    fewest = counts[:, [control, *treatments]].min(axis=1)
    if not treatments or fewest.min() == 0 or np.median(fewest) < FEWEST_IN_AN_ARM:
        raise InputError(
            f"With {counted(pool.units, 'unit')}, a variant gets under {FEWEST_IN_AN_ARM}, which is too few to balance."
        )
    sizes, base = counts[:, treatments, None], counts[:, [control], None]
    gaps = sums[:, treatments] / sizes - sums[:, [control]] / base  # by salt, treatment and metric
    z = gaps / np.sqrt(1 / sizes + 1 / base) / [each.sd for each in pool.metrics]
    worst = np.abs(z).max(axis=(1, 2))

    def draw(place: int) -> Draw:
        rows = [
            Gap(
                each.name,
                arms[arm],
                float(z[place, t, m]),
                float(gaps[place, t, m]) / each.scale if each.scale else None,
            )
            for m, each in enumerate(pool.metrics)
            for t, arm in enumerate(treatments)
        ]
        return Draw(tried[place], float(worst[place]), dict(zip(arms, map(int, counts[place]), strict=True)), rows)

    best, names = draw(int(worst.argmin())), [each.name for each in pool.metrics]
    return Balance(best.salt, len(tried), pool.units, names, draw(0), best, period, list(notes))


def _tallies(job: Job, pool: Pool, split: Split, tried: Sequence[str]) -> tuple[Array, Array]:
    """Units by salt and arm, and their sums by metric too."""
    columns = [each.column for each in pool.metrics]
    counts = np.zeros((len(tried), len(split.ends)))
    sums = np.zeros((*counts.shape, len(columns)))
    step = min(max(_HASHES_A_STEP // pool.units, 1), _MOST_A_STEP)
    for first in range(0, len(tried), step):
        job.progress(f"Trying salts: {first:,} of {len(tried):,}")
        found = job.engine.fetch(salts.by_arm(tried[first : first + step], split, columns))
        at = first + found["salt"].astype(int), found["arm"].astype(int)
        counts[at], sums[at] = found["n"], np.column_stack([found[name] for name in columns])
    return counts, sums
