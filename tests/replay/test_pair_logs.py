"""Matched pairs, from logs."""

import json
from itertools import product

import numpy as np
import pandas as pd
import pytest
from scipy import stats

import twyman
from server.conftest import clock  # noqa: F401
from server.reporting import Site
from server.test_groups import installation  # noqa: F401
from twyman.errors import InputError
from twyman.service.packing import pack, unpack
from twyman.simulate.designs import Wish, write
from twyman.stats import matched
from twyman.stats.inference import welch_p
from twyman_sdk import Client

START = pd.Timestamp("2025-03-03")
PAIRS = [[f"c{n}", f"t{n}"] for n in range(8)]


def regional(lift=0.0, seed=0, history=True, **keys):
    """A row a region in the exposures, and a row a region and date in the sales."""
    rng, regions = np.random.default_rng(seed), np.ravel(PAIRS)
    size = np.repeat(rng.lognormal(7, 1, 8), 2) * rng.lognormal(0, 0.1, 16)
    exposures = pd.DataFrame({"region": regions, "timestamp": START, "variant": ["control", "treatment"] * 8})
    rows = [
        (name, START + pd.Timedelta(days=day), size[n] * rng.normal(1, 0.05) * (1 + lift * (n % 2) * (day >= 0)))
        for n, name in enumerate(regions)
        for day in range(-14 * history, 20)
    ]
    plan = {"variants": {"control": 1, "treatment": 1}, "control": "control", "start": "2025-03-03", "oec": "sales"}
    spec = {
        "exposures": {"unit": "region"},
        "sources": {"sales": {"unit": "region", "time": "date"}},
        "metrics": {"sales": {"kind": "sum", "value": "amount"}},
        "experiments": {"ads": plan | {"design": {"kind": "pairs", "by": "region", "pairs": PAIRS}} | keys},
    }
    return spec, {"exposures": exposures, "sales": pd.DataFrame(rows, columns=["region", "date", "amount"])}


def test_aa_says_that_it_ignores_the_pairs():
    spec, frames = regional()
    text = " ".join(twyman.aa(spec, frames=frames, runs=100).to_text().split())
    assert "Regions 16" in text and "without regard to their pairs" in text


def test_a_plan_has_the_error_that_the_analysis_will_have():
    spec, frames = regional(duration="7d", pre_period="7d")
    frames["sales"] = frames["sales"].query("date < '2025-03-10'")
    plan = twyman.plan(spec, frames=frames, as_of="2025-03-10")
    estimate, point = twyman.analyze(spec, frames=frames).result("sales").estimate, plan.metrics[0].planned
    assert point.se == pytest.approx(estimate.se)
    assert point.detectable_effect == pytest.approx(
        3.26 * point.se / point.baseline, rel=0.01
    )  # at 7 degrees of freedom
    assert not (plan.warnings or plan.rules.sequential)


def test_regional_sales_get_the_paired_t_test_and_every_toss():
    spec, frames = regional(0.1, history=False, omnibus=True)
    report = twyman.analyze(spec, frames=frames)
    control, treated = frames["sales"].groupby("region").amount.sum().to_numpy().reshape(2, 8)
    theirs, result = stats.ttest_rel(treated, control), report.result("sales")
    assert (result.raw.p_value, result.estimate.p_value) == pytest.approx((theirs.pvalue,) * 2)
    assert result.estimate.interval == pytest.approx(theirs.confidence_interval())
    sums = np.abs(np.array(list(product((-1, 1), repeat=8))) @ (treated - control))
    assert [each.p_value for each in report.tests] == pytest.approx([np.mean(sums >= sums[-1] - 1e-6), theirs.pvalue])
    assert report.pairs.pairs[3].treatment.value == pytest.approx(treated[3])


def test_the_past_sharpens_the_lift_and_no_check_objects():
    spec, frames = regional(0.1)
    report = twyman.analyze(spec, frames=frames)
    low, high = report.result("sales").estimate.lift_interval
    assert 0 < low < 0.1 < high < 0.2
    assert not [each for each in report.findings if each.is_raised and each.spoils] and not report.blocked


def test_a_region_that_saw_the_other_variant_blocks():
    spec, frames = regional()
    frames["exposures"].loc[:1, "variant"] = ["treatment", "control"]
    report = twyman.analyze(spec, frames=frames)
    assert (report.verdicts["treatment"].verdict, report.tests, report.pairs) == ("invalid", (), None)


def test_a_pair_that_lost_a_region_is_left_out_whole():
    spec, frames = regional(history=False)
    frames["exposures"] = frames["exposures"][1:]
    report = twyman.analyze(spec, frames=frames)
    control, treated = frames["sales"].groupby("region").amount.sum().to_numpy().reshape(2, 8)[:, 1:]
    assert report.result("sales").raw.p_value == pytest.approx(stats.ttest_rel(treated, control).pvalue)
    assert report.tests[0].null.dealt == 7


def test_a_plan_is_judged_once_at_its_end():
    spec, frames = regional(0.5, duration="14d")
    early, ended = (twyman.analyze(spec, frames=frames, as_of=day) for day in ("2025-03-13", "2025-04-01"))
    assert (early.verdicts["treatment"].verdict, early.tests[0].p_value) == ("continue", None)
    assert ended.result("sales").estimate.significant and ended.tests[0].p_value == 2 / 256
    frames["exposures"] = pd.concat(
        [frames["exposures"], frames["exposures"].assign(timestamp=START + pd.Timedelta("18D"))]
    )
    later = twyman.analyze(spec, frames=frames)
    assert later.tests[0].statistic == pytest.approx(ended.tests[0].statistic)
    overrun = later.result("sales").estimate
    assert (overrun.day, overrun.se) == (14, pytest.approx(ended.result("sales").estimate.se))


@pytest.mark.parametrize("keys", [{"open_ended": True}, {"covariates": "size"}])
def test_refusals(keys):
    spec, frames = regional(**keys)
    with pytest.raises(InputError, match=next(iter(keys))):
        twyman.analyze(spec, frames=frames)


def test_false_positives_and_the_lifts_coverage_with_unequal_regions():
    rng = np.random.default_rng(0)
    size = rng.lognormal(0, 0.7, (3000, 1, 10)) * rng.lognormal(0, 0.1, (3000, 2, 10))
    before, now = (np.stack([size * rng.normal(1, 0.03, size.shape), np.ones(size.shape)], -1) for _ in range(2))
    assert 0.02 < np.mean(welch_p(matched.contrast(now, before)) < 0.05) < 0.06
    now[:, 1, :, 0] *= 1.2
    found = matched.contrast(now, before)
    variance = found.treatment_variance - 2.4 * found.covariance + 1.44 * found.control_variance
    assert np.mean(np.abs(found.treatment - 1.2 * found.control) < stats.t.ppf(0.975, 9) * np.sqrt(variance)) > 0.94


def test_a_lift_is_found_whole_among_few_very_unequal_regions():
    rng = np.random.default_rng(0)
    size = rng.permuted(np.sort(rng.lognormal(0, 1.5, (3000, 14))).reshape(-1, 7, 2), axis=-1).swapaxes(1, 2)
    before, now = (np.stack([size * rng.normal(1, 0.02, size.shape), np.ones(size.shape)], -1) for _ in range(2))
    now[:, 1, :, 0] *= 1.1
    found = matched.contrast(now, before)
    lift = found.difference / found.control
    assert lift.mean() == pytest.approx(0.1, abs=0.002)
    assert np.mean(np.abs(lift - 0.1) < stats.t.ppf(0.975, found.freedom) * found.lift_se) > 0.94


def test_the_simulation_with_a_row_a_user(tmp_path):
    spec = write(Wish("pairs", units=6000, lift=0.2, seed=1), tmp_path)
    spec.write_text(spec.read_text() + "    permute: median_order\n")
    report = twyman.analyze(spec)
    for name, lift in json.loads((tmp_path / "truth.json").read_text())["lifts"].items():
        low, high = report.result(name).estimate.lift_interval
        assert low < lift < high < low + 0.2
    assert report.verdicts["treatment"].verdict == "ship"
    assert report.result("orders", segment=("device", "mobile")).units.control == 12
    assert [each.p_value < 0.01 for each in report.tests] == [True, False]
    assert "There are 12 pairs" in report.to_text()
    stored = unpack(pack(report))
    assert (stored.pairs, stored.tests) == (report.pairs, report.tests)


def test_a_server_compares_within_pairs(installation, clock):  # noqa: F811
    site = Site(installation, clock)
    site.start(design={"kind": "pairs", "by": "region", "pairs": PAIRS}, guardrails=[])
    config, events = site.platform.workspace("production").configuration(public=False), []
    with Client(config=config, sink=events.extend, clock=site.clock.now.timestamp) as client:
        for (pair, regions), side, n in product(enumerate(PAIRS), (0, 1), range(40)):
            client.assign("checkout", f"{pair}-{side}-{n}", {"region": regions[side]})
    site.send(events)
    buyers = np.arange(8) * 3 + np.array([[5] * 8, [5, 7, 6, 4, 8, 6, 5, 7]])
    site.buy([f"{pair}-{side}-{n}" for (side, pair), count in np.ndenumerate(buyers) for n in range(count)])
    report = site.report()
    assert report["results"][0]["raw"]["se"] == pytest.approx(stats.sem(np.diff(buyers, axis=0)[0] / 40))
    assert (report["verdicts"]["green"]["verdict"], len(report["pairs"]["pairs"])) == ("continue", 8)
