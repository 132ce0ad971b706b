"""Users keep their JSON reports, so every release must read each schema. Never regenerate the files in `stored`."""

from pathlib import Path

import pytest

import twyman


def test_a_report_of_schema_1_is_read():
    [entry] = twyman.history(Path(__file__).with_name("stored") / "schema-1.json").results
    assert (entry.experiment, entry.metric, entry.outcome, entry.prediction) == ("new-cart", "orders", "win", 0.1)
    assert (entry.lift.observed, entry.lift.expected) == pytest.approx((0.2341075, 0.2093533))
    assert entry.lift.interval == pytest.approx((0.1063342, 0.3782209))
