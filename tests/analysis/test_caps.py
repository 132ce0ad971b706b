from contextlib import closing

import numpy as np
import pandas as pd
import pytest

from analysis.oracle import cap_of
from twyman.analysis import capping
from twyman.engines import open_engine
from twyman.query.relation import As, Field
from twyman.query.series import NO_CAP, NOW, Series, Shape
from twyman.spec.location import Location

DRAWS = (
    lambda rng, size: rng.lognormal(0, 4, size) * rng.choice([-1, 0, 1], size),
    lambda rng, size: rng.poisson(rng.choice([0.01, 3, 500]), size),
    lambda rng, size: 1e9 + rng.integers(0, 50, size),  # one bin holds them all
    lambda rng, size: np.exp(rng.integers(-3, 3, size) / 16),  # on the edges of bins
)


@pytest.mark.parametrize("seed", range(3))
def test_each_cap_is_the_one_that_sorting_gives(seed):
    rng = np.random.default_rng(seed)
    parts = [
        pd.DataFrame({"m0": draw(rng, size), "m1": other(rng, size)}, dtype=float)
        for draw, other in zip(DRAWS, reversed(DRAWS), strict=True)
        for size in (5, 6, 7, 500, 501, 3000)
    ]
    rows = pd.concat([part.assign(label=label) for label, part in enumerate(parts)])
    shape = Shape((("m0", 1.0), ("m1", 1.0)), (), per_unit=False, everyone=True, periods=(NOW,), profiled=False)
    series = [Series(str(label), label, shape, ("auto", "auto"), 0) for label in range(len(parts))]
    fields = {"label": Field("label", As.INTEGER)} | {name: Field(name, As.NUMBER) for name in ("m0", "m1")}
    with closing(open_engine()) as engine:
        engine.stage("rows", engine.attach(Location("rows", frame=rows)).read(fields))
        found = capping.of_series(engine, "rows", series)
    assert list(found.values()) == [[min(cap_of(part[name]), NO_CAP) for name in part] for part in parts]
