"""Each fault does what its story says, at the size that it states, measured here without Twyman's own queries."""

from functools import cache

import pandas as pd
import pytest

from twyman.checks import CHECKS
from twyman.simulate import FAULTS, Scenario, generate
from twyman.simulate.shop import START
from twyman.spec.load import from_mapping

BEGINNING = pd.Timestamp(START, tz="UTC")


class Shop:
    def __init__(self, fault, **options):
        self.size = FAULTS[fault].usual_size if fault else 0
        self.logs = generate(Scenario.of(fault, **options))
        self.seen = self.logs.exposures.to_pandas().query("not user_agent.str.contains('bot')")
        self.users = self.seen.query("experiment == 'new-cart'").drop_duplicates("user_id").set_index("user_id")
        known = self.users[["variant", "device"]].assign(exposed=self.users.timestamp)
        self.all_events = self.logs.events.to_pandas().join(known, on="user_id", how="inner")
        self.events = self.all_events[self.all_events.timestamp >= self.all_events.exposed]

    def lift(self, kind, events=None, value=None):
        events = self.events if events is None else events
        by_arm = events[events.event == kind].groupby("variant")
        means = (by_arm[value].sum() if value else by_arm.size()) / self.users.variant.value_counts()
        return means["treatment"] / means["control"] - 1


@cache
def healthy(units):
    return Shop(None, units=units)


def near(value, error):
    return pytest.approx(value, abs=error)


def test_every_check_of_the_data_has_a_fault():
    assert CHECKS.keys() - FAULTS.keys() <= {"borderline", "early_stop", "interference"}
    assert FAULTS.keys() <= CHECKS.keys()


@pytest.mark.parametrize("name", FAULTS)
def test_the_spec_is_valid_and_gives_nothing_away(name):
    logs, absent = (generate(Scenario.of(name, units=50, size=size)) for size in (1, 0))
    assert from_mapping(logs.spec) and logs.spec_text == absent.spec_text


@pytest.mark.parametrize("name", FAULTS)
def test_the_smallest_shop_takes_the_largest_fault(name):
    most = FAULTS[name].largest_multiple()
    assert generate(Scenario.of(name, units=2, days=1, lift=-1, size=most)).events.num_rows


def test_options_override_the_defaults_of_a_fault():
    assert Scenario.of("identity", units=None).units == 20_000
    assert (Scenario.of("identity", lift=0).lift, Scenario.of("identity").lift) == (0, 0.1)


def test_the_redirect_loses_only_treated_phones_and_casual_users_most():
    shop, sound = Shop("srm", units=10_000), healthy(10_000)
    lost = sound.users.drop(shop.users.index)
    assert shop.logs.events == sound.logs.events
    assert set(zip(lost.variant, lost.device, strict=True)) == {("treatment", "mobile")}
    assert len(lost) / len(sound.users.query("variant == 'treatment' and device == 'mobile'")) == near(shop.size, 0.025)
    visits = sound.seen.user_id.value_counts()
    assert visits[lost.index].mean() < 0.8 * visits.mean()


def test_size_scales_the_fault():
    lost = [10_000 - len(Shop("srm", units=10_000, size=size).users) for size in (0, 0.5, 1)]
    assert lost[0] == 0 and lost[1] / lost[2] == near(0.5, 0.08)


def test_the_balancer_keeps_the_totals_and_not_the_tablets():
    users, sound = Shop("srm_segment", units=10_000).users, healthy(10_000).users
    assert users.variant.value_counts()["control"] == near(sound.variant.value_counts()["control"], 3)
    kept, before = (len(each.query("variant == 'control' and device == 'tablet'")) for each in (users, sound))
    assert kept / before == near(0.9, 0.04)


def test_the_new_tab_makes_pages_seem_slower_and_fewer():
    shop = Shop("metric_srm")
    views = shop.lift("page_view")
    assert views == near(1 / (1 + shop.size) - 1, 0.03)
    assert (1 + shop.lift("page_view", value="ms")) / (1 + views) - 1 == near(0.085, 0.02)


def test_click_through_falls_while_clicks_rise():
    shop = Shop("ratio_denominator")
    clicks, views = shop.lift("promo_click"), shop.lift("promo_view")
    assert clicks > 0.03 and views == near(shop.size, 0.07) and (1 + clicks) / (1 + views) == near(0.6, 0.03)


def test_a_true_effect_on_clicks_adds_no_views():
    assert Shop("ratio_denominator", size=0, lift=1).lift("promo_view") == near(0, 0.04)


def test_the_treatment_loses_more_beacons():
    shop = Shop("telemetry_loss")
    steps = shop.events.dropna(subset="sequence").assign(step=lambda rows: rows.groupby("user_id").sequence.diff())
    loss = 1 - 1 / steps.groupby("variant").step.mean()
    assert loss["treatment"] - loss["control"] == near(shop.size, 0.005)


def test_duplicates_are_in_the_log_and_not_in_the_books():
    shop = Shop("twyman")
    assert shop.lift("purchase") == near(shop.size, 0.15)
    assert shop.lift("purchase", shop.events.drop_duplicates()) == near(0, 0.1)
    assert shop.logs.books == healthy(20_000).logs.books


def test_wallet_purchases_are_in_the_books_and_not_in_the_log():
    shop = Shop("reconciliation")
    assert shop.logs.books == healthy(20_000).logs.books
    assert shop.events.amount.count() / healthy(20_000).events.amount.count() == near(1 - shop.size, 0.015)


@pytest.mark.parametrize(
    ("name", "moved", "unmoved"),
    [("funnel", "add_to_cart", "purchase"), ("data_quality", "cookie_reset", "page_view")],
)
def test_one_kind_of_event_rises_alone(name, moved, unmoved):
    shop = Shop(name)
    assert (shop.lift(moved), shop.lift(unmoved)) == (near(shop.size, 0.07), near(0, 0.06))


def test_clicks_are_only_shifted():
    shop = Shop("cannibalisation")
    assert shop.lift("promo_click") == near(shop.size, 0.06)
    assert shop.lift("click", shop.events.assign(event=shop.events.event.str[-5:])) == near(0, 0.04)


def test_curiosity_fades():
    shop = Shop("novelty")
    age = shop.events.timestamp - shop.events.exposed
    assert shop.lift("promo_click", shop.events[age < "1h"]) == near(shop.size, 0.07)
    assert shop.lift("promo_click", shop.events[age > "7D"]) == near(0, 0.08)


def test_carry_over_is_there_before_the_start():
    shop = Shop("pre_period")
    assert shop.lift("add_to_cart", shop.all_events[shop.all_events.timestamp < BEGINNING]) == near(shop.size, 0.08)


@pytest.mark.parametrize(
    ("name", "is_hurt"),
    [
        ("heterogeneity", lambda shop: shop.events.device == "tablet"),
        ("weekday", lambda shop: shop.events.timestamp.dt.day_of_week >= 5),
        ("interaction", lambda shop: shop.events.user_id.isin(shop.seen.query("variant == 'on'").user_id)),
    ],
)
def test_one_group_is_hurt_while_the_rest_gain(name, is_hurt):
    shop = Shop(name)
    hurt = is_hurt(shop)
    assert shop.lift("purchase", shop.events[hurt]) < -0.05 < 0.07 < shop.lift("purchase", shop.events[~hurt])


def test_the_effect_reaches_users_who_never_searched():
    shop = Shop("trigger")
    searched = shop.events.user_id.isin(shop.events.query("event == 'search'").user_id)
    assert shop.lift("add_to_cart", shop.events[~searched]) == near(shop.size, 0.07)


def test_the_tier_moves_within_users_and_only_after_exposure():
    tiers = Shop("segment_shift").seen.groupby(["variant", "user_id"]).tier
    first, last = ((each == "gold").groupby("variant").mean() for each in (tiers.first(), tiers.last()))
    assert first["treatment"] == near(first["control"], 0.01) and last["treatment"] > last["control"] + 0.03


def test_the_rate_rule_would_take_more_of_the_treatment():
    events = Shop("bots").events
    hourly = events.groupby(["variant", "user_id", events.timestamp.dt.floor("h")]).size()
    taken = hourly[hourly > 25].reset_index().groupby("variant").user_id.nunique()
    assert 20 < 2 * taken["control"] < taken["treatment"] < 400


def test_the_gain_in_revenue_comes_from_a_few_users():
    shop = Shop("outliers")
    spend = shop.events.groupby("user_id").amount.sum()
    rest = shop.events[~shop.events.user_id.isin(spend.nlargest(100).index)]
    assert shop.lift("purchase", value="amount") > 0.15 and shop.lift("purchase", rest, "amount") == near(0, 0.08)


def test_half_of_the_people_with_two_devices_see_both_variants():
    shop = Shop("identity")
    variants = shop.logs.accounts.to_pandas().join(shop.users.variant, on="user_id").groupby("account_id").variant
    assert variants.ngroups / (len(shop.users) - variants.ngroups) == near(shop.size, 0.001)
    assert (variants.nunique() == 2).mean() == near(0.5, 0.04)
