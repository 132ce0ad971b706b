"""Late data must not explain a harm alarm, and real harm must not wait long."""

from collections import deque

import pytest

GUARDRAILS = ["succeeded", "errors", "error_sum"]
RATES = {"control": 0.2, "new": 0.2}


def of(arm, units):
    return {unit: each for unit, each in units.items() if each == arm}


@pytest.mark.parametrize("late", ["new", "control"])  # which then seems short of successes, or of errors
@pytest.mark.parametrize("is_dated", [True, False])
def test_one_arms_events_may_come_a_few_seconds_after_the_others(site, late, is_dated):
    site.start(guardrails=GUARDRAILS)
    units = site.newcomers(2000)
    events = site.requests(units, **RATES)
    site.send(site.exposures(units) + [each for each in events if units[each["unit"]] != late])
    assert not site.harmed(seconds=3)
    site.send([each | ({} if is_dated else {"time": None}) for each in events if units[each["unit"]] == late])
    assert not site.harmed(seconds=10) | site.harmed(hours=7)


@pytest.mark.parametrize("late", ["new", "control"])
def test_an_arm_may_always_be_behind(site, late):
    site.start(guardrails=GUARDRAILS)
    held = deque([[]])
    for _ in range(5):
        units = site.newcomers(1500)
        events = site.requests(units, **RATES)
        held.append([each for each in events if units[each["unit"]] == late])
        site.send(site.exposures(units) + [each for each in events if units[each["unit"]] != late] + held.popleft())
        assert not site.harmed(seconds=6)


def test_the_wait_grows_once_an_arm_is_seen_to_be_slow_and_spans_a_windows_end(site):
    site.start(guardrails=GUARDRAILS)
    for count, delay in [(20, 40), (3000, 45)]:
        units = site.newcomers(count)
        late = site.requests(of("new", units), **RATES)
        site.send(site.exposures(units) + site.requests(of("control", units), **RATES))
        assert not site.harmed(seconds=1) | site.harmed(seconds=delay - 1)
        site.send(late)
        assert not site.harmed(seconds=240)


def test_harm_stands_after_ten_seconds(site):
    site.start()
    site.visit(1000, new=0.2)
    assert not site.harmed(seconds=9)
    assert site.harmed(seconds=1) == {("new", "errors")}


def test_harm_waits_for_a_declared_lag(site):
    site.start(top={"sources": {"events": {"lag": "2m"}}})
    site.visit(1000, new=0.2)
    assert not site.harmed(seconds=119)
    assert site.harmed(seconds=1) == {("new", "errors")}


def test_a_cleared_suspicion_hides_no_later_harm(site):
    site.start()
    units = site.newcomers(1000)
    late = site.requests(of("control", units), **RATES)
    site.send(site.exposures(units) + site.requests(of("new", units), **RATES))
    site.look(seconds=1)
    site.send(late)
    site.look(seconds=1)
    site.visit(1000, new=0.9)
    assert site.harmed(seconds=10) | site.harmed(seconds=1) == {("new", "errors")}


@pytest.mark.parametrize("late", ["new", "control"])
@pytest.mark.parametrize("days", [0, 3])
def test_an_arm_may_fall_silent_for_minutes_without_warning(site, late, days):
    site.start(guardrails=GUARDRAILS)
    if days:
        site.visit(500, **RATES)
        site.look(days=days)
    units = site.newcomers(3000)
    events = site.requests(units, **RATES)
    site.send(site.exposures(units) + [each for each in events if units[each["unit"]] != late])
    for seconds in (11, 270):
        vitals = site.look(seconds=seconds)
        assert vitals.is_suspect and not vitals.harms
    site.send([each for each in events if units[each["unit"]] == late])
    assert not site.harmed(seconds=1) | site.harmed(hours=7)
    assert not site.look().is_suspect


def test_a_treatment_that_stays_silent_is_harmful(site):
    site.start(guardrails=["succeeded"])
    units = site.newcomers(1000)
    site.send(site.exposures(units) + site.requests(of("control", units)))
    assert not site.harmed(seconds=299)
    assert site.harmed(seconds=1) == {("new", "succeeded")}


def test_a_control_without_errors_need_not_be_heard_where_nothing_else_is_tracked(site):
    site.start()
    units = site.newcomers(200)
    site.send(site.exposures(units) + site.requests(of("new", units), new=1))
    assert site.harmed(seconds=10) == {("new", "errors")}
