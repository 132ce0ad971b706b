"""Designs together with a history or a replication."""

import json
from itertools import cycle

import pytest
from ruamel.yaml import YAML

import twyman
from clusters import towns
from history.pasts import noise, summaries
from twyman.analysis.history.archive import Archive
from twyman.analysis.history.past import Past
from twyman.simulate.designs import Wish, write


def simulated(folder, design, seed, **wish):
    spec = YAML(typ="safe").load(write(Wish(design, seed=seed, **wish), folder))
    for log in (spec["exposures"], *spec["sources"].values()):
        log["path"] = str(folder / log["path"])
    [plan] = spec["experiments"].values()
    return spec, plan | {"segments": [], "diagnostics": [], "guardrails": {}}


@pytest.mark.parametrize("design", ["clusters", "bandit", "switchback", "pairs"])
def test_a_design_takes_a_prior_and_stands_beside_its_original(tmp_path, design):
    spec, plan = simulated(tmp_path / "first", design, 1, units=4000)
    first = twyman.analyze(spec | {"experiments": {"first": plan}})
    (tmp_path / "first.json").write_text(first.to_json())
    spec, plan = simulated(tmp_path / "again", design, 2, units=4000)
    metric, variant = first.metrics[0].name, next(iter(first.verdicts))
    history = [tmp_path / "first.json", summaries(**{metric: 3 * noise(0, 30)})]
    again = twyman.analyze(spec | {"experiments": {"again": plan | {"replicates": "first"}}}, history=history)
    own, earlier = (each.result(metric, variant).estimate for each in (again, first))
    assert own.outlook.past_experiments == 31
    both = next(each for each in again.replications if each.variant == variant)
    assert (both.lift, both.original_lift) == pytest.approx((own.lift, earlier.lift))
    assert min(own.lift, earlier.lift) < both.pooled_lift < max(own.lift, earlier.lift)


def test_few_clusters_count_with_the_error_that_their_interval_implies():
    report = twyman.analyze(towns.spec(diagnostics=[]), frames=towns.logs(cities=6, units=600))
    [effect], estimate = Past.model_validate(report).effects, report.result("orders").estimate
    assert effect.se > 1.2 * estimate.lift_se
    assert 2 * 1.96 * effect.se == pytest.approx(estimate.lift_interval[1] - estimate.lift_interval[0], rel=1e-3)


def test_as_many_clusters_are_no_sign_of_the_same_experiment(tmp_path):
    plan = towns.spec(diagnostics=[])
    earlier = twyman.analyze(plan, frames=towns.logs(1, cities=11, units=600)).to_dict()
    (tmp_path / "earlier.json").write_text(json.dumps(earlier | {"experiment": "earlier"}))
    history = [tmp_path, summaries(orders=3 * noise(0, 19))]
    report = twyman.analyze(plan, frames=towns.logs(cities=11, units=600), history=history)
    assert report.result("orders").estimate.outlook.past_experiments == 20


@pytest.fixture(scope="module")
def factorial(tmp_path_factory):
    spec, plan = simulated(tmp_path_factory.mktemp("cells"), "factorial", 0, units=20_000, lift=0.8)
    plan["plausible"] = "500%"
    report = twyman.analyze(spec | {"experiments": {"new-cart": plan}}, history=summaries(orders=3 * noise(0, 30)))
    assert sum(each.verdict == "ship" for each in report.verdicts.values()) > 1
    return report, report.factorial.responses[0].best


def test_a_factorials_rows_have_the_pooled_lift_and_say_so(factorial):
    report, best = factorial
    expected = {row.variant: row.estimate.expected_lift for row in report.results if row.role == "oec"}
    assert expected == dict.fromkeys(report.verdicts) | {best.variant: best.expected_lift}
    assert any("comes from pooling the cells" in note for note in report.notes)


def test_a_factorial_is_replicated_and_launched_as_its_best_cell(factorial, tmp_path):
    report, best = factorial
    (tmp_path / "cells.json").write_text(report.to_json())
    again = twyman.analyze(towns.spec(diagnostics=[], replicates="new-cart"), frames=towns.logs(), history=tmp_path)
    assert again.replications[0].original_lift == pytest.approx(report.result("orders", best.variant).estimate.lift)
    assert twyman.history(tmp_path).impact[0].expected == pytest.approx(best.expected_lift)


def test_a_factorial_counts_once_in_a_prior(factorial):
    whole = Past.model_validate(factorial[0])
    others = [
        Past.model_validate(dict(whole, experiment=f"e{n}", units={"none": n}, results=[row], factorial=None))
        for n, row in zip(range(19), cycle(whole.results))
    ]
    one_cell = whole.model_copy(update={"results": whole.results[:1], "factorial": None})
    found, wanted = (Archive([*others, each]).priors(["orders"])["orders"] for each in (whole, one_cell))
    assert (found.scale, *found.weights) == pytest.approx((wanted.scale, *wanted.weights))
