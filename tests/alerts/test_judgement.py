from dataclasses import replace
from datetime import UTC, datetime

import numpy as np
import pytest
from scipy import stats

from calibration.digests import result
from twyman.lifecycle import health
from twyman.lifecycle.aa_record import AaTest, Tally, Traffic, metric_health, pooled
from twyman.scorecard import Finding, Lineage, Scorecard
from twyman.service import traffic

TEST = AaTest(datetime(2025, 3, 3, tzinfo=UTC), 0, Traffic("salt", 1000, 5000, 0, (510, 490), 0.5))
CARD = Scorecard("checkout", "control", {}, {}, (), (), ())


def tally(significant, status="pass"):
    return Tally(1, status, 1000, significant)


def reviewed(*findings, **changes):
    card = replace(CARD, findings=findings, **changes)
    return [health.review("checkout", card, card)]


def test_with_nothing_to_go_on_each_question_says_what_it_needs():
    answers = [health.split([], []), health.totals([], [], {}), health.significance([], [], {}, None)]
    assert [(each.status, each.needs[:8]) for each in answers] == [("unknown", "It needs")] * 3
    assert health.overall(answers) == "unknown"


def test_the_sdks_hash_passes_on_sequential_ids_and_a_poor_hash_fails(monkeypatch):
    ids = [str(each) for each in range(2000)]
    p_values = np.array([traffic.split(ids, f"salt-{each}")[1] for each in range(200)])
    assert 0.01 <= (p_values < 0.05).mean() <= 0.09
    monkeypatch.setattr(traffic, "bucketer", lambda salt: lambda unit: int(unit) % 2 * 5000)
    halves, p = traffic.split(ids, "salt")
    assert halves == (1000, 1000)
    assert health.split([replace(TEST, traffic=replace(TEST.traffic, p_value=p))], []).status == "unhealthy"


def test_a_running_experiments_mismatch_makes_the_split_unhealthy():
    assert health.split([TEST], reviewed(Finding("srm", "pass", "Fine."))).status == "healthy"
    answer = health.split([TEST], reviewed(Finding("srm", "block", "It did not match.")))
    assert (answer.status, answer.findings[-1]) == ("unhealthy", "checkout: It did not match.")


@pytest.mark.parametrize(
    ("finding", "rejected", "dropped", "status"),
    [
        ("pass", 5, 5, "healthy"),
        ("skipped", 0, 0, "unknown"),
        ("warn", 0, 0, "unhealthy"),
        ("skipped", 200, 0, "unhealthy"),
        ("pass", 0, 200, "unhealthy"),
    ],
)
def test_totals_follow_the_books_and_the_collectors_losses(finding, rejected, dropped, status):
    test = replace(TEST, traffic=replace(TEST.traffic, dropped=dropped))
    reviews = reviewed(Finding("reconciliation", finding, "Compared."))
    assert health.totals([test], reviews, {"accepted": 5000, "rejected": rejected}).status == status


def test_a_real_aa_experiment_counts_unless_it_is_blocked_or_blind():
    aa = {"results": (result("orders", None, 8, 1e-9, 1000, "sequence"),), "lineage": Lineage(is_aa=True)}
    answer = health.significance([], reviewed(**aa), {}, None)
    assert (answer.status, answer.figures["own_results"]) == ("unhealthy", 1)
    for reviews in [
        reviewed(Finding("pre_period", "block", "Unequal."), **aa),
        reviewed(blinded=("treatment",), **aa),
        reviewed(results=aa["results"]),
    ]:
        assert health.significance([], reviews, {}, None).findings == ()


@pytest.mark.parametrize(
    ("tallies", "status"),
    [
        ([], "unknown"),
        ([tally(0, "withheld")], "unknown"),
        ([tally(50), tally(62)], "healthy"),
        ([tally(50), tally(85, "fail")], "unknown"),
        ([tally(50)] * 5 + [tally(85, "fail")] * 2, "unhealthy"),
        ([tally(200, "fail")], "unhealthy"),
        ([tally(2)], "unhealthy"),
    ],
)
def test_a_metric_is_unhealthy_once_chance_cannot_explain_it(tallies, status):
    assert metric_health(tallies, 10).status == status


def test_one_metrics_interval_is_the_exact_binomial_one():
    assert pooled([[tally(40), tally(70)]]).interval == pytest.approx(stats.binomtest(110, 2000).proportion_ci())


@pytest.mark.parametrize("correlation", [0, 0.9, 1])
def test_the_overall_interval_covers_and_does_not_cry_wolf_however_the_metrics_depend(correlation):
    random, rates = np.random.default_rng(3), []
    for _ in range(300):
        z = correlation**0.5 * random.normal(size=1000) + (1 - correlation) ** 0.5 * random.normal(size=(30, 1000))
        rates.append(pooled([[tally(int(each))] for each in (np.abs(z) > 1.96).sum(1)]))
    assert np.mean([each.interval[0] <= 0.05 <= each.interval[1] for each in rates]) >= 0.93
    assert not any(each.is_off(health.LEVEL) for each in rates)
