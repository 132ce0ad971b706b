"""What the scorecard leaves out must not abort a run."""

from datetime import timedelta

import pytest

OLD_SAFARI = {"reason": "its redirect loses users", "segment": {"browser": ["Safari", "(missing)"], "major": 9}}


@pytest.mark.parametrize("exclude", [[], [OLD_SAFARI]])
def test_an_excluded_segment_rings_no_alarm(site, exclude):
    site.start(exclude=exclude)
    for n, attributes in enumerate([{"browser": " safari", "major": 9}, {"major": "9"}]):
        broken = {f"s{n}-{m}": "new" for m in range(300)}
        site.send(site.exposures(broken, attributes=attributes) + site.requests(broken, new=1))
    site.send(site.exposures({"kim": "new"}, attributes={"browser": "safari", "major": 17}))
    site.visit(1000)
    site.look(seconds=1)
    site.send(site.exposures({"kim": "new"}, attributes={"browser": "safari", "major": 9}))  # only the first counts
    vitals = site.look(hours=3)
    assert bool(vitals.harms) == bool(vitals.mismatch) == (not exclude)
    assert sum(vitals.units.values()) == (1001 if exclude else 1601)


def test_an_excluded_time_rings_no_alarm_and_the_time_after_it_does(site):
    start, end = ((site.clock() + timedelta(minutes=each)).isoformat() for each in (10, 20))
    site.start(exclude=[{"reason": "a drill", "start": start, "end": end}])
    units = site.visit(1000)
    site.look(minutes=11)
    site.send(site.exposures({f"x{n}": "new" for n in range(500)}) + site.requests(units, new=0.5))
    vitals = site.look(hours=3)
    assert (sum(vitals.units.values()), vitals.harms, vitals.mismatch) == (1000, (), None)
    site.send(site.requests(units, new=0.5))
    assert site.harmed(seconds=10) == {("new", "errors")}


def test_an_exclusion_that_is_added_later_covers_what_was_counted(site):
    site.start()
    site.send(site.exposures({f"s{n}": "new" for n in range(500)}, attributes={"major": 9}))
    site.visit(1000)
    assert sum(site.look(minutes=1).units.values()) == 1500
    site.apply(exclude=[OLD_SAFARI])
    vitals = site.look(hours=3)
    assert (sum(vitals.units.values()), vitals.mismatch) == (1000, None)
