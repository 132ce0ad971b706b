"""A browser is not told who the testers are, so it enrols them in a holdout too."""

import pyarrow as pa
import pytest

import twyman
from sdk.support import AB


@pytest.mark.parametrize(
    ("holdout", "member", "units"),
    [
        ({}, {"holdout": "h"}, 198),
        ({"holdout_of": "e"}, {}, 198),
        ({}, {}, 200),
        ({"holdout_of": "e"}, {"unit": "account"}, 200),
    ],
)
def test_a_holdout_leaves_out_the_testers_of_what_it_covers(holdout, member, units):
    rows = [{"user_id": f"u{n}", "variant": "ab"[n % 2], "timestamp": "2020-01-02"} for n in range(200)]
    spec = {"experiments": {"h": AB | holdout, "e": AB | member | {"overrides": {"u1": "b", "u2": "b"}}}}
    report = twyman.analyze(spec, experiment="h", frames={"exposures": pa.Table.from_pylist(rows)})
    assert sum(report.units.values()) == units
