from datetime import UTC, datetime, timedelta

import pyarrow as pa
import pytest

import twyman
from launch.support import PLAN, document, shop
from twyman_sdk.hashing import choose

START = datetime(2025, 3, 3, tzinfo=UTC)


@pytest.mark.parametrize(
    ("tolerance", "as_of", "verdict"),
    [("60%", "2025-03-06", "continue"), ("60%", "2025-03-11", "ship"), ("0.1%", "2025-03-11", "inconclusive")],
)
def test_a_safe_rollout_ships_once_a_whole_week_rules_its_harm_out(tolerance, as_of, verdict):
    events = shop(START + timedelta(days=7), 21, users=6000)
    units = sorted(set(events["user_id"].to_pylist()))
    variants = [choose("s", unit, PLAN["variants"]) for unit in units]
    exposures = pa.table({"user_id": units, "timestamp": [START] * len(units), "variant": variants})
    keys = {"start": "2025-03-03", "oec": None, "template": "safe-rollout", "guardrails": {"views": tolerance}}
    spec = document({"sources": {"events": {}}}, **keys)
    report = twyman.analyze(spec, frames={"events": events, "exposures": exposures}, as_of=as_of)
    assert report.verdicts["green"].verdict == verdict
