import json

import numpy as np
import pandas as pd
import pytest
from scipy import stats

import twyman
from analysis.support import SPEND, START, at, bell, spec
from history.pasts import noise, summaries
from twyman import InputError

SIZE = 800
SE = np.sqrt(2 / SIZE)


def run(key, z, *, size=SIZE):
    rows = [
        pd.DataFrame({"user_id": [f"{key}{arm}{n}" for n in range(count)], "amount": bell(count, mean), "variant": arm})
        for arm, count, mean in (("A", SIZE, 10), ("B", size, 10 + z * SE))
    ]
    return pd.concat(rows).assign(experiment=key, timestamp=START)


def analyze(*runs, key="second", first=(), second=(), top=(), **options):
    project = spec({"spend": SPEND["spend"] | {"cap": "none"}}, oec="spend") | dict(top)
    plan = project["experiments"].pop("trial")
    if first is not None:
        project["experiments"]["first"] = plan | dict(first)
    project["experiments"]["second"] = plan | {"replicates": "first"} | dict(second)
    rows = pd.concat(runs, ignore_index=True)
    frames = {"exposures": rows.drop(columns="amount"), "events": rows.assign(timestamp=at(1))}
    return twyman.analyze(project, experiment=key, frames=frames, **options)


def notes(report):
    return " ".join(report.notes)


def test_the_runs_are_combined_and_the_verdict_is_the_replications_own():
    report = analyze(run("first", 4), run("second", 1))
    [both] = report.replications
    assert report.verdicts["B"].verdict == "inconclusive" and report.lineage.replicates == "first"
    assert both.fisher_p == pytest.approx(stats.combine_pvalues(stats.norm.sf([4, 1])).pvalue, rel=0.1)
    assert (both.original_lift, both.lift, both.pooled_lift) == pytest.approx((0.02, 0.005, 0.0125), rel=0.01)
    assert np.ptp(both.pooled_interval) / 2 == pytest.approx(1.96 * SE / 10 / np.sqrt(2), rel=0.02)
    assert "borderline" in both.caveat and "0.025" in both.caveat


@pytest.mark.parametrize("sides", [1, 2])
def test_the_direction_is_the_goals(sides):
    [both] = analyze(run("first", 2), run("second", -3), first={"sides": sides}, second={"sides": sides}).replications
    assert both.fisher_p == pytest.approx(stats.combine_pvalues(stats.norm.sf([2, -3])).pvalue, rel=0.02)


def test_a_watched_run_counts_for_less():
    runs = run("first", 3.2), run("second", 2)
    [fixed], [watched] = analyze(*runs).replications, analyze(*runs, first={"duration": "14d"}).replications
    assert watched.fisher_p > fixed.fisher_p and np.ptp(watched.pooled_interval) > np.ptp(fixed.pooled_interval)


def test_nothing_is_combined_that_cannot_be_trusted_or_seen():
    report = analyze(run("first", 4, size=500), run("second", 3), reveal=True)
    assert not report.replications and "a trust check blocks the original" in notes(report)
    assert not analyze(run("first", 4), run("second", 3, size=500), reveal=True).replications
    blind = {"duration": "28d", "end": None, "blind": True}
    for hidden in ({"second": blind}, {"first": blind}):
        assert not analyze(run("first", 1), run("second", 1.5), as_of=at(days=8), **hidden).replications


def test_one_run_under_two_names_is_not_a_replication():
    report = analyze(run("first", 3).drop(columns="experiment"))
    assert not report.replications and "they are one run" in notes(report)


def test_one_run_is_known_although_its_last_digits_differ(tmp_path):
    rows = run("first", 3).drop(columns="experiment")
    stored = analyze(rows, key="first").to_dict()
    stored["results"][0]["estimate"]["lift"] *= 1 + 1e-13
    (tmp_path / "first.json").write_text(json.dumps(stored))
    report = analyze(rows, first=None, history=tmp_path)
    assert not report.replications and "they are one run" in notes(report)


def test_the_original_may_be_a_report_in_the_history(tmp_path):
    runs = run("first", 4), run("second", 1)
    (tmp_path / "first.json").write_text(analyze(*runs, key="first").to_json())
    summaries(spend=noise(0, 19)).to_csv(tmp_path / "older.csv", index=False)
    report = analyze(*runs, first=None, top={"history": str(tmp_path)})
    [stored], [fresh] = report.replications, analyze(*runs).replications
    for figure in ("original_lift", "lift", "fisher_p", "pooled_lift", "pooled_interval"):
        assert getattr(stored, figure) == pytest.approx(getattr(fresh, figure), rel=1e-9)
    assert report.result("spend").estimate.outlook.past_experiments == 20
    with pytest.raises(InputError, match=r"no experiment 'frist' here or in the history. Did you mean 'first'"):
        analyze(*runs, first=None, second={"replicates": "frist"}, history=tmp_path)


@pytest.mark.parametrize(
    ("links", "top", "message"),
    [
        ({"a": "", "second": "replicates: a1"}, "", r"line 3, experiments.second.replicates: .* Did you mean 'a'"),
        ({"second": "replicates: second"}, "", "line 2, .* follows itself: second -> second"),
        ({"a": "holdout_of: second", "second": "replicates: a"}, "", "follows itself"),
        ({"a": "", "second": "replicates: a, holdout_of: a"}, "", "line 3, .* Remove one of the keys"),
        ({"second": ""}, "history: gone", "line 3, history: gone does not exist"),
    ],
)
def test_a_broken_link_is_refused_with_its_line(tmp_path, links, top, message):
    variants = json.dumps({"A": 1, "B": 1})
    lines = [f"  {key}: {{variants: {variants}, control: A, {link}}}" for key, link in links.items()]
    (tmp_path / "twyman.yaml").write_text("\n".join(["experiments:", *lines, top]))
    with pytest.raises(InputError, match=message):
        twyman.analyze(tmp_path, experiment="second")
