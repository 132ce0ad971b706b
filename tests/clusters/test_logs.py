from contextlib import closing

import numpy as np
import pandas as pd
import pytest

import twyman
from clusters.towns import START, finding, listed, logs, spec
from twyman import InputError
from twyman.analysis.close_up import CloseUp
from twyman.analysis.job import Job, silent
from twyman.analysis.logs import Logs
from twyman.analysis.timeline import instant
from twyman.engines import open_engine
from twyman.simulate import Scenario
from twyman.simulate.logs import generate
from twyman.spec.load import from_mapping


@pytest.fixture(scope="module")
def town():
    frames = logs()
    return frames, twyman.analyze(spec(listed(), segments=["device"]), frames=frames)


def by_hand(units, top, bottom):
    """The difference, its plain delta error, and its CR2 error."""
    arms = []
    for _, own in units.groupby("variant"):
        sums = own.groupby("city")[[top, bottom]].sum()
        sums = sums[sums[bottom] > 0]
        total, count = sums[bottom].sum(), len(sums)
        mean = sums[top].sum() / total
        squares = ((sums[top] - mean * sums[bottom]) / total) ** 2
        arms.append((mean, squares.sum() * count / (count - 1), (squares / (1 - sums[bottom] / total)).sum()))
    control, treatment = np.array(arms)
    return treatment[0] - control[0], *np.sqrt(control[1:] + treatment[1:])


@pytest.mark.parametrize("segment", [None, ("device", "phone")])
@pytest.mark.parametrize(
    ("metric", "top", "bottom"),
    [
        ("orders", "orders", "one"),
        ("spend", "spend", "one"),
        ("bought", "bought", "one"),
        ("typical", "typical", "bought"),
        ("order_value", "spend", "orders"),
    ],
)
def test_errors_are_those_of_the_clusters_totals(town, metric, top, bottom, segment):
    frames, report = town
    own = frames["events"].groupby("user_id").amount.agg(orders="size", spend="sum", typical="mean").assign(bought=1)
    units = frames["exposures"].join(own, on="user_id").fillna(0).assign(one=1)
    difference, plain, cr2 = by_hand(units[units.device == "phone"] if segment else units, top, bottom)
    result = report.result(metric, "treatment", segment)
    assert (result.raw.difference, result.raw.se) == pytest.approx((difference, plain))
    assert result.estimate.se == pytest.approx(cr2, rel=0.02)
    assert (result.units.control, result.units.treatment) == (6, 6)


def test_a_quantile_has_the_clusters_error(town):
    frames, report = town
    variance = 0
    for _, own in frames["events"].merge(frames["exposures"][["user_id", "variant"]]).groupby("variant"):
        counts = (own.amount <= own.amount.median()).groupby(own.city).agg(["sum", "size"])
        residuals = counts["sum"] - counts["sum"].sum() / len(own) * counts["size"]
        reach = 1.96 * np.sqrt(6 / 5 * (residuals**2).sum()) / len(own)
        variance += ((own.amount.quantile(0.5 + reach) - own.amount.quantile(0.5 - reach)) / 3.92) ** 2
    result = report.result("median", "treatment")
    assert result.raw.se == pytest.approx(np.sqrt(variance), rel=1e-3)
    assert 0.001 < abs(result.estimate.se / result.raw.se - 1) < 0.2


def test_the_report_gives_the_cost_of_clustering(town):
    frames, report = town
    [cost] = report.clusters.metrics
    assert report.clusters.units == frames["exposures"].variant.value_counts().to_dict()
    assert 0.01 < cost.icc < 0.15
    assert cost.effective_units == pytest.approx(3000 / cost.design_effect)
    assert "design effect" in report.to_text()
    assert report.to_dict()["clusters"]["by"] == "city"


@pytest.mark.parametrize("metric", ["orders", "median"])
def test_a_metrics_own_page_is_by_cluster_too(town, metric):
    frames, report = town
    with closing(open_engine()) as engine:
        cutoff = instant(report.period.cutoff, "UTC")
        found = CloseUp(Logs(Job(engine, silent), from_mapping(spec()), None, frames), metric, cutoff)
        [path] = found.paths()["treatment"].lines
        assert found.distribution().counts
    estimate = report.result(metric, "treatment").estimate
    assert path.values[-1] == pytest.approx(estimate.lift)
    assert path.intervals[-1][0] < estimate.lift_interval[0]


def later(frames, users, **changes):
    exposures = frames["exposures"]
    again = exposures[users].assign(timestamp=START + pd.Timedelta(days=7), **changes)
    return frames | {"exposures": pd.concat([exposures, again])}


def test_a_unit_that_moves_stays_with_its_first_cluster(town):
    frames, before = town
    movers = frames["exposures"].city.eq("c0")
    report = twyman.analyze(spec(listed()), frames=later(frames, movers, city="c1", variant="treatment"), reveal=True)
    assert report.result("spend", "treatment").raw.se == pytest.approx(before.result("spend", "treatment").raw.se)
    assert finding(report, "multiple_variants").is_raised
    assert finding(report, "multiple_variants").count == movers.sum()


def test_a_cluster_in_two_arms_is_left_out_and_counted(town):
    frames, _ = town
    report = twyman.analyze(
        spec(listed()), frames=later(frames, frames["exposures"].city.eq("c0"), variant="treatment")
    )
    assert report.units == {"control": 5, "treatment": 6}
    assert finding(report, "multiple_variants").count == 1


def test_exposures_are_held_to_the_list(town):
    control, treatment = listed()["assigned"].values()
    swapped = {"assigned": {"control": ["c1", *control[1:-1]], "treatment": ["c0", *treatment[1:]]}}
    found = finding(twyman.analyze(spec(swapped), frames=town[0]), "srm")
    assert found.status == "block"
    assert "c0 is listed for treatment and saw control" in found.message
    assert "c10 is not listed" in found.message


def test_rows_without_a_cluster_are_counted_and_na_is_a_name(town):
    exposures = town[0]["exposures"].replace({"city": {"c0": "NA"}})
    exposures.loc[:9, "city"] = None
    report = twyman.analyze(spec(), frames=town[0] | {"exposures": exposures})
    assert report.inputs[0].left_out == {"no cluster": 10}
    assert report.units == {"control": 6, "treatment": 6}


def test_a_missing_column_and_one_cluster_an_arm_are_refused(town):
    with pytest.raises(InputError, match="no column 'town'"):
        twyman.analyze(spec({"by": "town"}), frames=town[0])
    with pytest.raises(InputError, match="only one cluster in control and treatment"):
        twyman.analyze(spec(), frames=logs(cities=2, units=200))
    table = pd.DataFrame({"city": list("aabbcc"), "variant": list("AABBBB"), "y": range(6)})
    with pytest.raises(InputError, match="only one cluster in A"):
        twyman.analyze(table, cluster="city", oec="y")


def test_looks_and_history_work_by_cluster():
    plan = spec(listed(44), duration="14d", diagnostics=[], covariates=["device"])
    report = twyman.analyze(plan, frames=logs(1, cities=44, units=6000, lift=0.5, history=True))
    assert report.verdicts["treatment"].verdict in ("ship", "replicate")
    assert report.result("orders", "treatment").estimate.variance_reduction > 0.2
    assert {point.units for point in report.trails[0].points} == {44}


def test_a_cluster_is_in_the_phase_that_it_entered_in(town):
    phases = [{"start": "2025-03-06", "weights": {"control": 50, "treatment": 50}}]
    report = twyman.analyze(spec(phases=phases, diagnostics=[]), frames=town[0])
    assert report.result("orders", "treatment").raw.se == pytest.approx(town[1].result("orders", "treatment").raw.se)


def test_aa_splits_clusters():
    found = twyman.aa(spec(), frames=logs(2, cities=40, units=4000), runs=600)
    assert found.units == 40
    assert "Clusters 40" in found.to_text()
    assert all(0.015 < each.false_positive_rate < 0.09 for each in found.metrics.values())


def test_aa_does_not_expect_a_dozen_clusters_to_give_uniform_p_values():
    found = twyman.aa(spec(), frames=logs(3), runs=1000)
    assert min(each.uniformity_p for each in found.metrics.values()) < 1e-4
    assert not any("not uniform" in (each.message or "") for each in found.metrics.values())


def alike_shop(seed, cities=16, **keys):
    """An A/A test of the whole shop, in clusters that differ in their activity, countries, bots and sizes."""
    shop, rng = generate(Scenario(6000, seed=seed, concurrent=True)), np.random.default_rng(seed)
    exposures, activity = shop.exposures.to_pandas(), shop.events.to_pandas().user_id.value_counts()
    [key] = [name for name, plan in shop.spec["experiments"].items() if "oec" in plan][:1]
    users = exposures.groupby("user_id").country.first().astype("category").cat.codes
    score = users + np.log1p(activity.reindex(users.index).fillna(0)) + rng.normal(0, 1, len(users))
    city = exposures.user_id.map(score.rank(pct=True).pow(1.5).mul(cities - 0.01).astype(int))
    arms = np.array(["control", "treatment"])[rng.permutation(cities) % 2]
    exposures["city"] = city
    exposures["variant"] = np.where(exposures.experiment == key, arms[city], exposures.variant)
    plan = shop.spec["experiments"][key] | {"design": {"kind": "clusters", "by": "city"}} | keys
    return shop.spec | {"experiments": {key: plan}}, {"exposures": exposures, "events": shop.events}


@pytest.mark.parametrize("keys", [{"segment_pairs": True}, {"trigger": {"where": "event = 'add_to_cart'"}}])
def test_no_check_takes_likeness_for_a_fault(keys):
    plan, frames = alike_shop(0, **keys)
    report = twyman.analyze(plan, frames=frames)
    assert [each.check for each in report.findings if each.is_raised and each.check != "underpowered"] == []
    for check in ("bots", "novelty", "funnel"):
        assert "one by one" in finding(report, check).message
    assert all(0 < each.triggered_share < 0.9 for each in report.diluted)
    assert bool(report.diluted) == ("trigger" in keys)
