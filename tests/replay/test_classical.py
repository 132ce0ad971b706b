"""Permutation and omnibus tests, against SciPy and by hand."""

import json
import re
import shlex
from itertools import combinations
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy import stats
from typer.testing import CliRunner

import twyman
from clusters.towns import METRICS, START, logs
from twyman.analysis.designs import permuted
from twyman.cli import app
from twyman.errors import InputError
from twyman.stats import omnibus, permutation

PAGE = Path(__file__).parents[2] / "docs" / "methods.md"


def welch(first, second, axis=-1):
    return stats.ttest_ind(second, first, axis=axis, equal_var=False).statistic


def table(**arms):
    return pd.DataFrame([{"variant": name, "y": each} for name, values in arms.items() for each in values])


def of_logs(frames, **keys):
    plan = {"variants": {"control": 1, "treatment": 1}, "control": "control", "start": START.isoformat()}
    spec = {"sources": {"events": {}}, "metrics": METRICS, "experiments": {"x": plan | {"permutations": 500} | keys}}
    return spec, {"frames": frames}


def test_a_sample_too_small_for_an_estimate_gets_scipys_exact_p():
    a, b, c = np.random.default_rng(0).lognormal(size=(3, 7)) + np.array([[0], [1], [0]])
    report = twyman.analyze(table(control=a, b=b[:5], c=c), oec="y", permute="Y")
    assert report.result("y", "b").estimate is None
    for test, own in zip(report.tests, (b[:5], c), strict=True):
        theirs = stats.permutation_test((a, own), lambda *x, axis: abs(welch(*x, axis)), alternative="greater")
        assert (test.p_value, test.statistic) == pytest.approx((theirs.pvalue, welch(a, own)))
        assert (test.null.is_exact, test.null.draws) == (True, len(theirs.null_distribution))


def test_arms_that_never_overlap_or_never_differ():
    frame = table(control=[0] * 4, b=[1] * 4).assign(flat=0.1)
    apart, flat = twyman.analyze(frame, metrics="y,flat", permute="y,flat").to_dict()["tests"]
    assert (apart["p_value"], apart["statistic"], flat["p_value"]) == (pytest.approx(2 / 70), None, 1)


@pytest.mark.parametrize("sizes", [(1500, 1500), (200, 2800)])
def test_buckets_agree_with_welch_and_ignore_the_order_of_rows(monkeypatch, sizes):
    monkeypatch.setattr(permuted, "MOST_LOTS", 600)
    rng = np.random.default_rng(1)
    a, b = rng.normal(0, 1, sizes[0]), rng.normal(0.05, 1, sizes[1])
    frame = table(control=a, b=b).assign(user_id=np.arange(3000), far=lambda rows: rows.y + 9 * (rows.variant == "b"))
    options = {"unit": "user_id", "weights": dict(zip(("control", "b"), sizes, strict=True)), "permutations": 999}
    found, again = (
        twyman.analyze(each, metrics="y,far", permute="y,far", **options).tests for each in (frame, frame[::-1])
    )
    assert [each.p_value for each in found] == [each.p_value for each in again]
    assert found[0].p_value == pytest.approx(2 * stats.norm.sf(abs(found[0].statistic)), abs=0.05)
    assert found[0].statistic == pytest.approx(welch(a, b), abs=0.5)
    assert (found[1].p_value, found[0].null.noun) == (0.001, "bucket")


def test_clusters_move_whole():
    rng = np.random.default_rng(2)
    levels = rng.normal(size=8)
    frame = pd.DataFrame({"city": np.repeat(np.arange(8), 20), "y": np.repeat(levels, 20)})
    frame["variant"] = np.where(frame.city < 4, "control", "b")
    [test] = twyman.analyze(frame, cluster="city", oec="y", permute="y").tests
    ts = [abs(welch(levels[list(each)], np.delete(levels, each))) for each in combinations(range(8), 4)]
    assert (test.p_value, test.null.noun) == (pytest.approx(np.mean(np.array(ts) >= ts[0] - 1e-9)), "cluster")


def test_phases_are_shuffled_apart():
    """The second phase is higher and mostly treated, which a pooled test would take for an effect."""
    values, phase = np.array([1, 2, 3, 2.5, 11, 12, 13, 12.5]), np.repeat([0, 1], 4)
    found = permuted.tested(np.column_stack([values, np.ones(8)]), np.array([0, 1, 0, 0, 1, 0, 1, 1]) > 0, phase, 100)
    assert (found.draws, found.p_value) == (16, 1)


def test_unfair_coins_weigh_their_outcomes():
    found = permutation.replay(
        lambda tosses: tosses.sum(1) * 1.0, np.arange(5) < 3, permutation.Coins(np.full(5, 0.2)), 99
    )
    assert found.p_value == pytest.approx(stats.binom.sf(2, 5, 0.2))


def test_every_kind_of_metric_in_logs_with_phases():
    frames = logs(cities=2, units=600)
    frames["exposures"]["variant"] = np.random.default_rng(0).choice(["control", "treatment"], 600)
    treated = frames["events"].user_id.isin(frames["exposures"].query("variant == 'treatment'").user_id)
    frames["events"].loc[treated, "amount"] *= 2
    phases = [{"start": "2025-03-06", "weights": {"control": 1, "treatment": 1}}]
    spec, options = of_logs(frames, permute=list(METRICS), phases=phases, omnibus=True)
    report = twyman.analyze(spec, **options)
    for test in report.tests:
        raw = report.result(test.metric).raw
        assert (test.p_value < 0.01) == (test.metric not in ("orders", "bought")), test
        if test.kind == "welch_f":
            assert test.p_value == pytest.approx(raw.p_value)
        elif test.kind == "permutation" and test.metric != "median":
            assert test.statistic == pytest.approx(raw.difference / raw.se, rel=0.02)


def test_no_p_value_before_the_planned_end():
    frames = logs(cities=12, units=400)
    keys = {"design": {"kind": "clusters", "by": "city"}, "oec": "orders", "permute": "orders", "omnibus": True}
    spec, options = of_logs(frames, duration="7d", **keys)
    running, over = (twyman.analyze(spec, as_of=day, **options) for day in ("2025-03-06", "2025-03-30"))
    assert {(each.p_value, each.statistic) for each in running.tests} == {(None, None)}
    assert "waits for the planned end" in " ".join(running.to_text().split())
    assert all(each.p_value for each in over.tests) and over.tests[-1].null.draws == 500


@pytest.mark.parametrize(
    ("keys", "words"),
    [
        ({"oec": "orders", "permute": "spend"}, "not a metric of this scorecard"),
        ({"oec": "orders", "permute": "ordrs"}, "there is no metric .ordrs"),
        ({"oec": "orders", "permute": "orders", "duration": "14d", "design": {"kind": "bandit"}}, "weights follow"),
        (
            {
                "permute": "orders",
                "design": {"kind": "clusters", "by": "city", "assigned": {"control": "c0,c2", "treatment": "c1,c3"}},
            },
            "within strata",
        ),
    ],
)
def test_refusals(keys, words):
    spec, options = of_logs(logs(units=200), **keys)
    with pytest.raises(InputError, match=words):
        twyman.analyze(spec, **options)


def test_omnibus_tests_match_scipy_for_tables_and_summaries(tmp_path):
    rng = np.random.default_rng(3)
    arms = {name: rng.normal(0.1 * n, 1 + n, 80) for n, name in enumerate(["control", "b", "c", "d"])}
    frame = table(**arms).assign(won=lambda rows: (rows.y > 1) * 1)
    counts = pd.crosstab(frame.variant, frame.won)
    expected = {
        ("y", "welch_f"): stats.f_oneway(*arms.values(), equal_var=False),
        ("won", "chi_square"): stats.chi2_contingency(counts),
    }
    long = frame.melt("variant", var_name="metric").groupby(["metric", "variant"]).value
    long.agg(units="size", mean="mean", variance="var").to_csv(tmp_path / "summary.csv")
    for report in (
        twyman.analyze(frame, omnibus=True),
        twyman.analyze(tmp_path / "summary.csv", summary=True, omnibus=True),
    ):
        found = {(each.metric, each.kind): (each.statistic, each.p_value) for each in report.tests}
        for key, theirs in expected.items():
            assert found[key] == pytest.approx((theirs.statistic, theirs.pvalue))


def test_chi_square_holds_each_phase_to_its_own_rate_and_needs_events():
    units = np.array([[900.0, 100, 100], [100, 900, 100]])
    assert omnibus.chi_square(units * [[0.1], [0.5]], units) == (pytest.approx(0), (2,), pytest.approx(1))
    assert omnibus.chi_square(units * 0.001, units) is None


def test_the_pages_example(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    text = PAGE.read_text()
    (tmp_path / "pilot.csv").write_text(re.search(r"```csv\n(.*?)```", text, re.S)[1])
    arguments = shlex.split(re.search(r"^    twyman (analyze pilot.*)", text, re.M)[1])
    done = CliRunner().invoke(app, [*arguments, "--json", "--html", "report.html"])
    for test in json.loads(done.stdout)["tests"]:
        assert f"{test['p_value']:.2g}" in text
    assert "Permutation tests" in (tmp_path / "report.html").read_text()
