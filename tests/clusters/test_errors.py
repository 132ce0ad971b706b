import numpy as np
import pandas as pd
import pytest

import twyman
from calibration import clusters
from clusters.towns import logs, spec
from twyman import InputError


def test_few_unequal_clusters_keep_their_error_rate():
    few, interference = clusters.run(np.random.default_rng(0), 300)
    assert 0.03 < np.mean([row.figure.value for row in few.rows]) < 0.06
    plain, naive, withheld = np.mean([[float(each[:-1]) for each in row.details] for row in few.rows], 0)
    assert plain > 7
    assert naive > 40
    assert withheld == 0
    assert interference.rows[0].figure.value < 0.12 < 0.4 < interference.rows[-1].figure.value


def test_a_tables_correlation_is_that_of_the_analysis_of_variance():
    rng = np.random.default_rng(1)
    school = np.repeat(np.arange(30), 20)
    table = pd.DataFrame(
        {"school": school, "variant": school % 2, "passed": rng.random(600) < rng.beta(3, 3, 30)[school]}
    )
    by_school = table.groupby("school").passed
    within, between = by_school.var().mean(), 20 * by_school.mean().groupby(lambda n: n % 2).var().mean()
    icc = (between - within) / (between + 19 * within)
    [cost] = twyman.analyze(table, cluster="school", control="0", oec="passed").clusters.metrics
    assert (cost.icc, cost.design_effect) == pytest.approx((icc, 1 + 19 * icc))


def test_a_plan_pays_the_design_effect():
    asked = {"baseline": 0.1, "mde": "10%", "fixed": True}
    alone, equal = twyman.plan(**asked), twyman.plan(**asked, cluster_size=51, icc=0.02)
    unequal = twyman.plan(**asked, cluster_size=51, icc=0.02, size_variation=1)
    assert (equal.clusters.design_effect, unequal.clusters.design_effect) == pytest.approx((2, 3.02))
    assert (equal.units, unequal.units) == pytest.approx((2 * alone.units, 3.02 * alone.units), rel=0.01)
    assert equal.units == 51 * equal.clusters.count
    assert "variance by 2.00" in equal.to_text()


def test_a_plan_for_few_clusters_has_their_degrees_of_freedom():
    # The t-test of 6 against 6 has 80% power at 1.796 standard deviations.
    plan = twyman.plan(baseline=10, sd=1, units=1200, cluster_size=100, icc="100%", fixed=True)
    assert plan.detectable_effect == pytest.approx(0.1796, rel=1e-3)


@pytest.mark.parametrize(
    "options", [{"icc": 0.1}, {"cluster_size": 9}, {"icc": 2, "cluster_size": 9}, {"icc": 0.1, "cluster_size": 0}]
)
def test_clusters_that_are_half_described_are_refused(options):
    with pytest.raises(InputError, match=r"--icc|--cluster-size"):
        twyman.plan(baseline=0.1, mde="10%", **options)


def test_a_plan_from_history_measures_the_clusters():
    events, plan = logs(cities=30, units=9000)["events"], spec(start="2025-03-18", end=None, pre_period=0)
    found = twyman.plan(plan, frames={"events": events}, weeks=1)
    assert found.clusters.count == 30
    assert found.clusters.design_effect > 2
    without = {"events": events.drop(columns="city")}
    with pytest.raises(InputError, match="--cluster-size and --icc"):
        twyman.plan(plan, frames=without)
    assert twyman.plan(plan, frames=without, cluster_size=11, icc=0.1).clusters.design_effect == pytest.approx(2)


@pytest.mark.parametrize(("broken", "is_aborted"), [(1, False), (15, True)])
def test_the_exact_test_of_harm_counts_clusters(broken, is_aborted):
    city = np.repeat(np.arange(80), 50)
    table = pd.DataFrame({"city": city, "variant": city % 2, "errors": (city % 2 == 1) & (city < 2 * broken)})
    report = twyman.analyze(table, cluster="city", control="0", guardrails="errors", goals={"errors": "decrease"})
    assert report.result("errors", "1").estimate is None
    assert (report.verdicts["1"].verdict == "abort") == is_aborted


def cities(count, seed=0):
    rng = np.random.default_rng(seed)
    city = np.repeat(np.arange(count), np.ceil(rng.lognormal(3, 1.2, count)).astype(int) + 1)
    bought = rng.random(len(city)) < rng.beta(8, 8, count)[city]
    return pd.DataFrame({"city": [f"City {n}" for n in city], "variant": city % 2, "bought": bought, "number": city})


def test_a_city_that_is_spelt_two_ways_is_one_cluster():
    table, asked = cities(12), {"cluster": "city", "control": "0", "oec": "bought"}
    respelt = table.assign(city=table.city.where(table.index % 2 == 0, table.city.str.upper()))
    plain, found = twyman.analyze(table, **asked), twyman.analyze(respelt, **asked)
    assert found.units == plain.units
    assert found.result("bought").estimate.se == pytest.approx(plain.result("bought").estimate.se)
    assert any("differ only in case" in each for each in found.choices)


def test_ids_that_go_by_case_stay_apart():
    table = cities(12)
    table["city"] = [("abcd"[n // 3] + "x", "abcd"[n // 3] + "X", "ABCD"[n // 3] + "x")[n % 3] for n in table.number]
    assert sum(twyman.analyze(table, cluster="city", control="0", oec="bought").units.values()) == 12


def test_an_omnibus_test_and_a_factors_effect_have_the_errors_of_few_clusters():
    table = cities(44)
    report = twyman.analyze(table, cluster="city", control="0", oec="bought", omnibus=True)
    effect = twyman.analyze(table, cluster="city", factors="variant", oec="bought").effects["variant"]
    result = report.result("bought")
    assert result.estimate.se > 1.03 * result.raw.se
    assert effect.se == pytest.approx(result.estimate.se)
    assert report.tests[0].statistic == pytest.approx((effect.effect / effect.se) ** 2)
    assert report.tests[0].p_value == pytest.approx(effect.p_value)
