"""Units of one group are not independent, so the watch judges whole clusters, and only counts other groups' units."""

import pytest

CITIES = {"kind": "clusters", "by": "city"}
FORMS = ["had_error", "errors", "error_mean", "error_rate", "succeeded"]


def populate(site, cities):
    """Each city has its arm, its size and its rate of errors."""
    events = []
    for city, (arm, size, rate) in enumerate(cities):
        units = {f"u{city}-{n}": arm for n in range(size)}
        events += site.exposures(units, attributes={"city": city}) + site.requests(units, **{arm: rate})
    site.send(events)


@pytest.mark.parametrize("design", [None, CITIES])
def test_one_large_and_unlucky_cluster_rings_no_alarm(site, design):
    site.start(guardrails=FORMS, **({"design": design} if design else {}))
    populate(site, [("new", 1500, 0.4), *[("new", 10, 0.05), ("control", 10, 0.05)] * 60])
    site.look(seconds=10)
    vitals = site.look(hours=1)
    assert bool(vitals.harms) == bool(vitals.mismatch) == (design is None)
    assert (vitals.units, vitals.is_by_cluster) == ({"control": 600, "new": 2100}, bool(design))


def test_harm_across_the_clusters_rings_it(site):
    site.start(guardrails=FORMS, design=CITIES)
    populate(site, [("new", 30, 0.4), ("control", 30, 0.05)] * 40)
    site.send(site.exposures({"nowhere": "new"}))
    vitals = site.look(seconds=10)
    assert {each.metric for each in vitals.harms} == set(FORMS) and vitals.units["new"] == 1200
    assert all("(40 of 40 clusters affected)" in each.evidence for each in vitals.harms)


def test_a_switchbacks_units_still_count_after_a_switch(site):
    site.start(design={"kind": "switchback", "block": "1h"})
    for arm in ("new", "control"):
        site.send(site.exposures({f"u{n}": arm for n in range(200)}))
        vitals = site.look(hours=1)
    assert (sum(vitals.units.values()), vitals.mismatch) == (200, None)
    assert vitals.unwatched == ("errors",)
