"""A real server and the real SDK, with nobody acting. `python -m benchmarks.abort` gives the times."""

import pytest

from benchmarks import abort


@pytest.mark.parametrize(("others", "history"), [(0, 0), (49, 2000)])
def test_a_harmful_treatment_stops_being_served(others, history):
    found = abort.measure(others, history)
    assert found.treated > 0
    assert (found.scorecards > 0) == (history > 0)
    assert len(found.also_stopped) <= 1  # each has a small chance, and the salts are random
