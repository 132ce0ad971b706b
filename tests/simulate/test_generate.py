"""The logs have the properties and the truth that they claim, measured here without Twyman's own queries."""

import math

import pandas as pd
import pytest
from scipy.special import ndtr

from twyman.errors import InputError
from twyman.simulate import Scenario, generate
from twyman.simulate.plan import EXPERIMENT, NEIGHBOUR, NEIGHBOUR_VARIANTS
from twyman.spec.load import from_mapping
from twyman_sdk.hashing import choose


def plan(logs):
    return from_mapping(logs.spec).experiment(None)[1]


def per_user(logs):
    seen = logs.exposures.to_pandas().query("not user_agent.str.contains('bot')")
    first = seen.sort_values("timestamp").groupby("user_id").first()
    events = logs.events.to_pandas().join(first["timestamp"].rename("exposed"), on="user_id", how="inner")
    elapsed = (events.timestamp - events.exposed) / pd.Timedelta(days=1)
    events = events.assign(cart=events.event == "add_to_cart", later=elapsed.between(1, 7))
    events = events.assign(promo=events.event == "promo_click", click=events.event.str.endswith("_click"))
    users = first.join(
        events[elapsed >= 0]
        .groupby("user_id")
        .agg(
            orders=("amount", "count"),
            revenue=("amount", "sum"),
            basket=("amount", "mean"),
            carts=("cart", "sum"),
            promo_clicks=("promo", "sum"),
            clicks=("click", "sum"),
            visits=("visit_id", "nunique"),
            came_back=("later", "max"),
            load_time=("ms", "mean"),
        )
    )
    users = users.fillna(dict.fromkeys(["orders", "revenue", "carts", "promo_clicks", "clicks", "visits"], 0))
    history = events[elapsed < 0].groupby("user_id").visit_id.nunique().reindex(users.index, fill_value=0)
    return users.assign(bought=users.orders > 0, margin=0.3 * users.revenue - 4 * users.orders, history=history)


def lift_and_error(users, metric):
    arms = users[metric].astype(float).groupby(users.variant)
    means, ratio = arms.mean(), arms.mean()["treatment"] / arms.mean()["control"]
    return ratio - 1, ratio * math.hypot(*(arms.sem() / means))


@pytest.fixture(scope="module")
def logs():
    return generate(Scenario(lift=0.1))


@pytest.fixture(scope="module")
def users(logs):
    return per_user(logs)


@pytest.mark.parametrize("lift", [0.0, 1.0, -0.5])
def test_measured_lifts_match_the_truth(lift):
    logs = generate(Scenario(lift=lift, seed=1))
    users = per_user(logs)
    assert logs.truth["orders"] == lift
    for metric in sorted(logs.truth.keys() & set(users.columns)):
        measured, error = lift_and_error(users, metric)
        assert measured == pytest.approx(logs.truth[metric], abs=3.5 * error), metric


def test_the_truth_has_every_metric(logs):
    metrics = from_mapping(logs.spec).project.metrics
    assert set(metrics) == set(logs.truth) == set(plan(logs).roles)


def test_the_default_size_finds_a_tenth_and_clears_the_guardrail(logs, users):
    [oec], [(guardrail, tolerance)] = plan(logs).oec, plan(logs).guardrails.items()
    assert ndtr(0.1 / lift_and_error(users, oec)[1] - 2.576) > 0.95
    assert ndtr(tolerance / lift_and_error(users, guardrail)[1] - 1.96) > 0.99


def test_users_return_and_their_history_predicts_them(logs, users):
    assert len(users) == 50_000 and logs.exposures.num_rows > 2 * len(users)
    assert users.visits.corr(users.history) > 0.4
    assert 0.3 < (users.history == 0).mean() < 0.6


def test_a_few_users_spend_and_a_very_few_spend_much(users):
    assert 0.1 < users.bought.mean() < 0.25 and users.revenue.skew() > 5


def test_weekends_are_quieter(logs):
    by_weekday = logs.events["timestamp"].to_pandas().dt.day_of_week.value_counts()
    assert by_weekday[[5, 6]].max() < 0.85 * by_weekday[[0, 1, 2, 3, 4]].min()


@pytest.mark.parametrize("days", [1, 10])
def test_the_logs_fill_the_planned_dates(days):
    logs = generate(Scenario(units=2000, days=days))
    start = pd.Timestamp(plan(logs).start, tz="UTC")
    assert (plan(logs).end - plan(logs).start).days == days
    for table, first_day in [(logs.exposures, 0), (logs.events, -14)]:
        assert set((table["timestamp"].to_pandas() - start).dt.days) == set(range(first_day, days))


def test_variants_are_those_that_the_sdk_gives():
    logs = generate(Scenario(units=1000, weights=(80, 10, 10)))
    variants = plan(logs).variants
    assert variants == {"control": 80, "treatment_1": 10, "treatment_2": 10}
    assert all(row["variant"] == choose(EXPERIMENT, row["user_id"], variants) for row in logs.exposures.to_pylist())


def test_the_seed_fixes_the_logs_and_another_seed_splits_anew():
    first, again, other = (generate(Scenario(units=500, seed=seed)) for seed in (1, 1, 2))
    assert first == again
    assert list(per_user(first).variant) != list(per_user(other).variant)


def test_browsers_number_their_events_and_lose_a_few(logs):
    numbered = logs.events.to_pandas().dropna(subset="sequence").groupby("user_id").sequence
    assert numbered.diff().min() == 1
    assert 1 - numbered.size().sum() / numbered.max().sum() == pytest.approx(0.02, abs=0.003)


def test_crawlers_come_on_top_of_the_users_and_buy_nothing(logs):
    crawlers = set(logs.exposures.to_pandas().query("user_agent.str.contains('Googlebot')").user_id)
    assert len(crawlers) == 100 and not crawlers & set(logs.events.to_pandas().dropna(subset="amount").user_id)


def test_the_books_nearly_agree_with_the_log(logs):
    assert 0.99 < logs.books.to_pandas().revenue.sum() / logs.events.to_pandas().amount.sum() < 1


def test_a_concurrent_experiment_splits_the_same_users_by_its_own_hash():
    seen = generate(Scenario(units=1000, concurrent=True)).exposures.to_pandas()
    theirs = seen[seen.experiment == NEIGHBOUR]
    assert sorted(theirs.user_id) == sorted(set(seen[seen.experiment == EXPERIMENT].user_id))
    assert list(theirs.variant) == [choose(NEIGHBOUR, each, NEIGHBOUR_VARIANTS) for each in theirs.user_id]


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        ({"units": 1}, "--units"),
        ({"units": 10**9}, "--units"),
        ({"units": 2.5}, "--units"),
        ({"seed": -1}, "--seed"),
        ({"days": 0}, "days"),
        ({"lift": 2}, "--lift"),
        ({"lift": math.nan}, "--lift"),
        ({"weights": (1,)}, "weights"),
        ({"weights": (0, 1)}, "weights"),
        ({"weights": (1, -1)}, "weights"),
        ({"weights": (10**6, 1)}, "weights"),
        ({"fault": "smr"}, "--fault.*'srm'"),
        ({"size": 0.5}, "--size.*--fault"),
        ({"fault": "twyman", "size": 2}, "--size.*to 142%"),
        ({"fault": "twyman", "size": -1}, "--size"),
    ],
)
def test_bad_arguments_are_named(arguments, words):
    with pytest.raises(InputError, match=words):
        Scenario(**arguments)


def test_the_smallest_scenario():
    logs = generate(Scenario(units=2, days=1, lift=-1, fault="srm"))
    assert 1 <= len(set(logs.exposures["user_id"].to_pylist())) <= 2 and logs.truth["bought"] == -1
