import numpy as np
import pandas as pd
import pytest
from scipy import stats

from analysis.support import analyze_logs, at, finding
from twyman.stats.moments import Moments
from twyman.stats.onward import compare_onward

NAMES = ("cart", "address", "paid")
FUNNEL = {"kind": "funnel", "steps": {name: f"event = '{name}'" for name in NAMES}}
USUAL = (0.3, 0.6, 0.5)  # the chance of each step, given the one before
LEAKING = (0.39, 0.6 / 1.3, 0.5)


def analyze(*treatments, size=6000, seed=1, metrics=None, **plan):
    random, arms = np.random.default_rng(seed), dict(zip("ABC", (USUAL, *treatments), strict=False))
    variant = np.repeat(list(arms), size)
    seen = pd.DataFrame({"user_id": np.arange(len(variant)), "variant": variant, "timestamp": at(1)})
    reached = (random.random((len(seen), 3)) < np.repeat(list(arms.values()), size, axis=0)).cumprod(axis=1)
    who, step = np.nonzero(reached)
    happened = pd.DataFrame({"user_id": who, "timestamp": at(2), "event": np.array(NAMES)[step]})
    return analyze_logs(seen, happened, metrics or {"checkout": FUNNEL}, variants=dict.fromkeys(arms, 1), **plan)


def test_a_gain_that_is_lost_further_down_is_named_with_where():
    found = finding(analyze(USUAL, LEAKING), "funnel")
    assert (found.status, found.metric, found.variant, found.spoils) == ("warn", "checkout", "C", ())
    assert "more units reach cart" in found.message and "different people" in found.message
    assert "the way to address" in found.remedy
    assert found.chart.labels == NAMES and found.chart.marked == ("cart",)
    assert found.chart.lines[0].values == pytest.approx((0.3, 0, 0), abs=0.12)


def test_a_loss_that_is_spread_over_the_later_steps():
    assert finding(analyze((0.39, 0.6 / 1.14, 0.5 / 1.14)), "funnel").status == "warn"


@pytest.mark.parametrize(
    ("treatment", "size"),
    [
        (USUAL, 6000),
        ((0.39, 0.6, 0.5), 6000),
        ((0.36, 0.6, 0.5), 900),
        ((0.6, 0.45, 0.5), 6000),
        ((0.3, 0.4, 0.5), 6000),
    ],
    ids=["no effect", "carried through", "too noisy to tell", "the whole gains less", "a loss with no gain"],
)
def test_what_is_no_warning(treatment, size):
    assert {finding(analyze(treatment, size=size, seed=seed), "funnel").status for seed in range(3)} == {"pass"}


def test_a_funnel_that_should_shrink_gains_by_falling():
    metrics = {"cancelled": FUNNEL | {"goal": "decrease"}}
    assert "fewer units reach cart" in finding(analyze((0.2, 0.9, 0.5), metrics=metrics), "funnel").message
    assert finding(analyze(LEAKING, metrics=metrics), "funnel").status == "pass"


def test_it_runs_while_a_sequential_test_does():
    report = analyze(LEAKING, size=15_000, oec=["checkout"], duration="14d", as_of=at(days=1))
    assert finding(report, "funnel").status == "warn"


def test_many_funnels_fold_into_one_finding():
    report = analyze(LEAKING, size=15_000, metrics={f"funnel {n}": FUNNEL for n in range(8)})
    found = [each for each in report.findings if each.check == "funnel"]
    assert len(found) == 6 and "2 more cases: funnel 6 and funnel 7" in found[-1].message


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("options", [{"size": 20}, {"metrics": {"events": {"kind": "count"}}}])
def test_it_is_skipped_without_a_funnel_or_without_units(options):
    assert finding(analyze((0.3, 0, 0), **options), "funnel").status == "skipped"


def test_the_onward_rate_is_tested_as_among_those_who_started():
    def flags(*counts):
        arms = [Moments.of((np.arange(1000) < count)[:, None].astype(float), 1) for count in counts]
        return Moments(*(np.array([vars(arm)[key] for arm in arms])[None, None, :, None] for key in vars(arms[0])))

    found = compare_onward(flags(300, 400), flags(90, 80))
    expected = stats.ttest_ind(np.arange(400) < 80, np.arange(300) < 90, equal_var=False)
    assert found.raw.z.item() == pytest.approx(expected.statistic)
