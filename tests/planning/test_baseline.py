import json
import re

import pytest
from scipy.special import ndtri

import twyman

MEAN = {"baseline": 10, "sd": 10, "mde": "1%"}
RATE = {"baseline": 0.05, "mde": "5%"}


def by_formula(variance, effect, alpha=0.05, power=0.8, shares=(0.5, 0.5)):
    return (ndtri(1 - alpha / 2) + ndtri(power)) ** 2 * variance / effect**2 * sum(1 / each for each in shares)


def test_units_follow_the_formula():
    assert twyman.plan(**MEAN, fixed=True).units == pytest.approx(2 * 156_978, rel=1e-4)
    assert twyman.plan(**RATE).units == pytest.approx(1.1 * by_formula(0.05 * 0.95, 0.0025), rel=1e-4)
    strict = twyman.plan(**MEAN, fixed=True, alpha="1%", power=0.9, sides=1)
    assert strict.units == pytest.approx(by_formula(1, 0.01, alpha=0.02, power=0.9), rel=1e-4)


def test_a_small_arm_costs_25_times_the_units():
    uneven = twyman.plan(**MEAN, weights="99,1")
    assert uneven.units / twyman.plan(**MEAN).units == pytest.approx(25.25, rel=1e-3) == uneven.split_cost
    assert "A 99/1 split needs 25 times" in uneven.to_text()


def test_treatments_divide_alpha_and_the_smallest_sets_the_size():
    found = twyman.plan(**MEAN, fixed=True, weights={"A": 50, "B": 30, "C": 20})
    assert found.units == pytest.approx(by_formula(1, 0.01, alpha=0.025, shares=(0.5, 0.2)), rel=1e-4)


def test_each_unknown_inverts_the_others():
    units = twyman.plan(**RATE).units
    power, effect = twyman.plan(**RATE, units=units), twyman.plan(baseline="5%", units=f"{units:,}")
    assert (power.solved_for, effect.solved_for) == ("power", "effect")
    assert power.power == pytest.approx(0.8, abs=1e-4)
    assert effect.detectable_effect == pytest.approx(0.05, abs=1e-5)


def test_weeks_are_whole_and_enough():
    weeks = twyman.plan(**RATE, daily_units=8000).weeks
    short, enough = (twyman.plan(**RATE, daily_units=8000, weeks=each) for each in (weeks - 1, weeks))
    assert short.power < 0.8 <= enough.power
    assert (enough.weeks, enough.units) == (5, 280_000)


@pytest.mark.parametrize(
    ("question", "words"),
    [
        ({"baseline": 0.001}, "non-zero units"),
        ({"baseline": 3, "sd": 20, "skewness": 30, "weights": "90,10"}, "skewness"),
    ],
)
def test_a_guard_warns_and_names_the_size_that_passes(question, words):
    [warning] = [each for each in twyman.plan(**question, units=10_000).warnings if "withheld" in each]
    assert words in warning
    enough = int(re.search(r"at least ([\d,]+)", warning)[1].replace(",", ""))
    assert twyman.plan(**question, units=enough - 5).metrics[0].planned.withheld
    assert not twyman.plan(**question, units=enough).metrics[0].planned.withheld


@pytest.mark.parametrize(
    ("change", "words"),
    [
        ({"baseline": None}, "--baseline 0.05"),
        ({"baseline": 5}, "--baseline.*--sd"),
        ({"baseline": 0, "sd": 1}, "--baseline"),
        ({"baseline": "nan"}, "--baseline.*not a number"),
        ({"sd": 0}, "--sd"),
        ({"sd": 1e14}, "--sd"),
        ({"skewness": 3}, "--skewness"),
        ({"baseline": 0.9, "mde": "20%"}, "--mde.*past 100%"),
        ({"mde": "-150%"}, "--mde.*below zero"),
        ({"mde": 0}, "--mde.*zero"),
        ({"mde": 5}, "--mde.*percent sign"),
        ({"mde": 1e-200}, "--mde.*larger"),
        ({"mde": None}, "Give --mde"),
        ({"weights": "100,0"}, "--weights.*above zero"),
        ({"weights": "1e308,1e308"}, "--weights"),
        ({"weights": "50"}, "--weights"),
        ({"power": "5%"}, "--power.*alpha"),
        ({"power": "100%"}, "--power"),
        ({"power": 0.9, "units": 1000}, "--power.*nothing to solve"),
        ({"alpha": 0}, "--alpha"),
        ({"sides": 3}, "--sides"),
        ({"units": 3}, "too few"),
        ({"units": 10.5}, "--units.*whole"),
        ({"units": 100, "weeks": 2}, "--weeks and --units"),
        ({"weeks": 2}, "--daily-units"),
        ({"daily_units": -4}, "--daily-units"),
        ({"experiment": "x"}, "go with a spec"),
    ],
)
def test_an_impossible_plan_is_refused_by_name(change, words):
    with pytest.raises(twyman.InputError, match=words):
        twyman.plan(**RATE | change)


@pytest.mark.parametrize(
    "question",
    [
        RATE,
        RATE | {"daily_units": 0.1},
        RATE | {"daily_units": 1e12, "weights": "99,1"},
        {"baseline": 1e-9, "units": 5},
        {"baseline": 0.5, "daily_units": 100},
        {"baseline": -3, "sd": 0.001, "mde": "500%"},
        {"baseline": 1e-6, "mde": "0.1%", "daily_units": 3},
    ],
)
def test_every_form_of_output_holds_at_the_extremes(question):
    found = twyman.plan(**question)
    assert json.loads(found.to_json())["units"] == found.units
    assert max(map(len, found.to_text().splitlines())) <= 100
    assert "<svg" in found.to_html()
    assert "<html" not in found._repr_html_()
