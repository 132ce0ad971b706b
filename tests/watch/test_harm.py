import pytest

from watch.support import METRICS

FORMS = [name for name in METRICS if name not in ("requests", "slowest")]


def test_every_way_of_writing_the_guardrail_fires_and_only_for_the_bad_arm(site):
    site.start(
        variants={"control": 1, "new": 1, "fine": 1},
        oec=["slowest"],
        guardrails=dict.fromkeys(FORMS) | {"error_rate": "50%"},
    )
    for _ in range(3):
        site.visit(1500, new=0.2)
        vitals = site.look(seconds=10)
    assert {(each.variant, each.metric) for each in vitals.harms} == {("new", name) for name in FORMS}
    assert vitals.unwatched == ("slowest",)
    assert (sum(vitals.units.values()), vitals.as_of, vitals.mismatch) == (4500, site.clock(), None)
    assert vitals.last_event == vitals.last_exposure < vitals.as_of
    [alarm] = [each for each in vitals.harms if each.metric == "error_rate"]
    assert "in new (" in alarm.evidence and "beyond the 50% tolerated" in alarm.evidence


def test_a_healthy_or_better_treatment_is_left_alone(site):
    site.start(variants={"control": 1, "new": 1, "better": 1}, guardrails=FORMS)
    for _ in range(4):
        site.visit(1500, better=0)
        assert not site.harmed(minutes=4)


@pytest.mark.parametrize(
    ("variants", "count", "rates"),
    [
        ({"control": 50, "new": 50}, 1000, {"control": 0, "new": 0.07}),
        ({"control": 50, "new": 50}, 60, {"control": 0, "new": 1}),
        ({"control": 99, "new": 1}, 3000, {"new": 0.6}),
    ],
)
def test_stark_harm_needs_no_large_sample(site, variants, count, rates):
    names = ["had_error", "errors", "error_mean", "error_rate"]
    site.start(variants=variants, guardrails=names)
    site.visit(count, **rates)
    assert site.harmed(seconds=10) == {("new", name) for name in names}


def test_harm_within_the_tolerance_does_not_count(site):
    site.start(guardrails={"errors": "150%", "had_error": "20%"})
    site.visit(6000, control=0.1, new=0.2)
    assert site.harmed(seconds=10) == {("new", "had_error")}


def test_one_unit_in_a_crash_loop_is_no_incident(site):
    site.start(guardrails=FORMS)
    unit = next(unit for unit, arm in site.visit(1000).items() if arm == "new")
    site.send([site.request(unit, True) for _ in range(2000)])
    assert not site.harmed(seconds=10)


def test_more_requests_at_the_same_error_rate_are_no_harm(site):
    site.start(variants={"control": 98, "new": 2}, guardrails=["error_rate", "error_mean"])
    busy = {unit: arm for unit, arm in site.visit(4000).items() if arm == "new"}
    site.send([event for _ in range(30) for event in site.requests(busy)])
    assert not site.harmed(seconds=10)


def test_a_bad_deploy_on_day_ten_is_caught_among_old_units(site):
    site.start(guardrails=["had_error", "error_rate", "early_errors"])
    units = site.visit(6000)
    for _ in range(3):
        assert not site.harmed(days=3, minutes=1)
        site.send(site.requests(units, control=0.3, new=0.3))
    assert not site.harmed(days=1, minutes=1)
    site.send(site.requests(dict(list(units.items())[:1500]), new=0.2))
    assert site.harmed(seconds=30) == {("new", "had_error"), ("new", "error_rate")}  # the third's window has closed
    assert len(site.harmed(days=2)) == 2


def test_a_later_dip_must_be_deeper_for_an_oec_than_for_a_guardrail(site):
    site.start(oec=["requests"], guardrails=["succeeded"])
    units = site.visit(6000)
    site.look(days=1, minutes=1)
    site.send(
        site.requests({unit: arm for unit, arm in units.items() if arm == "control" or site.random.random() > 0.3})
    )
    assert site.harmed(seconds=10) == {("new", "succeeded")}


def test_a_jump_of_the_clock_loses_no_window(site):
    site.start()
    site.visit(1000, new=0.2)
    assert site.harmed(days=3) == {("new", "errors")}


def test_events_may_arrive_before_their_exposure_but_not_happen_before_it(site):
    site.start()
    early = site.newcomers(1000)
    site.send(site.requests(early, new=0.5))
    site.look(seconds=1)
    site.send(site.exposures(early))
    assert not site.harmed(seconds=10)

    units = site.newcomers(1000)
    exposures = site.exposures(units)
    site.send(site.requests(units, new=0.3))
    assert not site.harmed(minutes=7)
    site.send(exposures)
    assert site.harmed(seconds=10) == {("new", "errors")}


@pytest.mark.parametrize("order", ["xle", "xel", "lex", "elx"])
def test_events_under_a_linked_id_count_once_in_any_order(site, order):
    site.start(guardrails=["errors"])
    site.look()
    units = {f"u{n}": ["control", "new"][n % 2] for n in range(100)}
    parts = {
        "x": site.exposures(units),
        "l": [{"type": "link", "unit": f"account-{unit}", "alias": unit} for unit in units] * 2,
        "e": site.requests({f"account-{unit}": arm for unit, arm in units.items()}, control=0, new=1),
    }
    for part in order:
        site.send(parts[part])
        vitals = site.look(seconds=10)
    assert "errors is 1.000 in new (50 of 50 units affected) against 0 in control" in vitals.harms[0].evidence


def test_a_placeholder_links_nobody(site):
    site.start()
    units = site.newcomers(1000)
    site.send(site.exposures(units) + [{"type": "link", "unit": unit, "alias": "unknown"} for unit in units])
    site.send([site.request("unknown", True)])
    assert site.look().last_event is None


def test_another_kind_of_unit_is_read_from_its_property(site):
    site.start(unit="account")
    units = site.newcomers(1000)
    events = site.requests(units, new=0.2)
    for event in events:
        event["properties"]["Account ID"], event["unit"] = event["unit"], "somebody"
    site.send(site.exposures(units) + events)
    assert site.harmed(seconds=10) == {("new", "errors")}


def test_only_the_runs_own_units_count(site):
    site.start(version=2, overrides={"qa": "new"}, top={"exposures": {"where": "coalesce(staff, false) = false"}})
    site.send(
        site.exposures({"old": "new"}, version=1)
        + site.exposures({"qa": "new", "both": "new", "a": "Control", "b": "new", "odd": "purple"}, version=2)
        + site.exposures({"both": "control", "a": "control"}, version=None)
        + site.exposures({"b": "new", "c": "new"}, version=2, warm_up=True)
        + site.exposures({"d": "new"}, version=2, attributes={"staff": True})
        + site.exposures({"e": "new"}, "another", version=2)
    )
    vitals = site.look()
    assert (vitals.version, vitals.units, vitals.warm_up_units) == (
        2,
        {"control": 1, "new": 1},
        {"control": 0, "new": 2},
    )


def test_a_backfill_of_one_arm_is_no_incident(site):
    site.start()
    units = site.visit(2000)
    site.look(hours=7)
    late = site.requests({unit: arm for unit, arm in units.items() if arm == "new"}, new=0.3)
    site.look(days=1)
    site.send(late)
    assert not site.harmed(seconds=10)


def test_crawlers_and_excluded_units_do_not_count(site):
    site.start(exclude=[{"reason": "Our own monitor", "units": ["monitor"]}])
    bots = {f"bot{n}": "new" for n in range(300)}
    site.send(site.exposures(bots, attributes={"user_agent": "Googlebot/2.1 (+http://www.google.com/bot.html)"}))
    site.send(site.exposures({"monitor": "new", "kim": "new"}, attributes={"user_agent": "Mozilla/5.0 Firefox/130.0"}))
    site.send(site.requests(bots, new=1))
    site.visit(1000)
    vitals = site.look(hours=3)
    assert (sum(vitals.units.values()), vitals.harms, vitals.mismatch) == (1001, (), None)


@pytest.mark.parametrize(("column", "unwatched"), [("event_id", ()), ("request_id", ("errors",))])
def test_a_count_whose_rows_may_repeat_is_left_to_scorecards(site, column, unwatched):
    site.start(guardrails=["errors", "had_error"], top={"sources": {"events": {"id": column}}})
    assert site.look().unwatched == unwatched


def test_a_warm_up_feeds_the_alarm(site):
    site.start()
    units = site.newcomers(1000)
    site.send(site.exposures(units, warm_up=True) + site.requests(units, new=0.2))
    assert site.harmed(seconds=10) == {("new", "errors")}


def test_a_metric_that_fails_is_reported_and_stalls_no_other_run(site):
    broken = {"kind": "count", "where": "cast(event as int) = 1"}
    site.start("broken", top={"metrics": METRICS | {"odd": broken}}, guardrails=["odd"])
    site.start()
    site.visit(1000, new=0.2)
    assert site.harmed(seconds=10)
    assert "odd cannot be computed" in site.watch.vitals(site.actor.environment)["broken"].failure
