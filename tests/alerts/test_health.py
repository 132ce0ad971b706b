"""The digest and the health checks, over a real collector and real workers, on a simulated clock."""

import numpy as np
import pytest

from alerts.events import record
from server.support import applied
from twyman.service import aa_tests, alerts, health
from twyman.service.installation import opened
from twyman.service.operator import Operator
from twyman.service.refusals import ConflictError

UNITS = 2000


@pytest.fixture
def installation(tmp_path, clock):
    with opened(tmp_path, clock=clock) as found:
        found.platform.operator = Operator.model_validate({"aa": {"splits": 400}})
        yield found


def shop(installation):
    random = np.random.default_rng(0)
    views = [{"type": "track", "event": "view", "unit": f"u{n}"} for n in range(UNITS)]
    views += [views[n] for n in random.integers(UNITS, size=UNITS)]
    buyers = random.integers(UNITS, size=UNITS // 2)
    orders = [{"type": "track", "event": "purchase", "unit": f"u{n}", "value": random.lognormal()} for n in buyers]
    record(installation, [*views, *orders])


def health_alerts(installation):
    return [each for each in alerts.newest(installation.platform, "production") if each.kind == "health"]


def test_an_empty_server_cannot_tell_and_stores_no_test(installation):
    applied(installation.platform)
    health.run(installation)
    found = health.of(installation, "production")
    assert (found.status, found.tested_at, found.metrics["orders"].status) == ("unknown", None, "unknown")
    with pytest.raises(ConflictError, match="no recent event"):
        health.test_now(installation, "production")


def test_daily_tests_rotate_their_salts_and_judge_each_metric(installation, clock):
    platform = installation.platform
    rare = {"kind": "conversion", "where": "value > 30"}
    whale = {"kind": "sum", "value": "CASE WHEN event = 'whale' THEN 1e6 ELSE value END", "cap": "none"}
    applied(platform, metrics__rare=rare, metrics__whale=whale, metrics__broken={"kind": "sum", "value": "event + 1"})
    shop(installation)
    record(
        installation, [{"type": "dropped", "unit": "u1", "count": 3}, {"type": "track", "event": "whale", "unit": "u1"}]
    )
    for hours in (1, 1, 22):
        clock.advance(hours=hours)
        health.run(installation)
    first, second = aa_tests.history(platform, "production")
    assert first.traffic.salt != second.traffic.salt
    assert first.seed != second.seed
    assert (second.traffic.units, second.traffic.events, second.traffic.dropped) == (UNITS, 2.5 * UNITS + 1, 3)

    found = health.of(installation, "production")
    assert 0.02 < found.significance.figures["rate"] < 0.08
    assert found.metrics["revenue"].rate.splits == 800
    assert (found.metrics["rare"].status, found.metrics["broken"].status) == ("unknown", "unknown")
    assert "cannot be computed" in found.metrics["broken"].message
    assert (found.status, found.metrics["whale"].status) == ("unhealthy", "unhealthy")
    [alert] = health_alerts(installation)
    assert "One unit holds" in alert.body
    assert "`record`" in found.totals.needs

    applied(platform, metrics__views__cap="none", metrics__orders__owners=["kim@example.org"])
    metrics = health.of_metrics(platform, "production")
    assert (metrics["views"].rate, metrics["orders"].rate.splits) == (None, 800)


def test_turning_unhealthy_alerts_once_and_again_only_after_a_recovery(installation, clock):
    platform = installation.platform
    platform.operator = Operator.model_validate({"aa": {"enabled": False}})
    applied(platform)
    for events, expected in [([{"type": "track"}] * 40, 1), ([{"type": "track"}], 1), (None, 1), ([{}] * 500, 2)]:
        record(installation, events) if events else shop(installation)
        clock.advance(minutes=10)
        health.run(installation)
        assert len(health_alerts(installation)) == expected
    assert health_alerts(installation)[0].path == "/app/production/health"
    assert "rejected 541 of" in health_alerts(installation)[0].body
