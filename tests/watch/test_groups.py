"""Units of one group are not independent, so the watch only counts them."""

import pytest


@pytest.mark.parametrize("design", [None, {"kind": "clusters", "by": "city"}])
def test_one_large_and_unlucky_cluster_rings_no_alarm(site, design):
    site.start(**({"design": design} if design else {}))
    units = {f"u{n}": "new" if n % 4 else "control" for n in range(2000)}
    site.send(site.exposures(units) + site.requests(units, new=0.3))
    site.look(seconds=10)
    vitals = site.look(hours=1)
    assert bool(vitals.harms) == bool(vitals.mismatch) == (not vitals.unwatched) == (design is None)
    assert vitals.units == {"control": 500, "new": 1500}


def test_a_switchbacks_units_still_count_after_a_switch(site):
    site.start(design={"kind": "switchback", "block": "1h"})
    for arm in ("new", "control"):
        site.send(site.exposures({f"u{n}": arm for n in range(200)}))
        vitals = site.look(hours=1)
    assert (sum(vitals.units.values()), vitals.mismatch) == (200, None)
