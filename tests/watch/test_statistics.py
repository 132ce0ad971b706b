from contextlib import ExitStack
from datetime import UTC, datetime

import numpy as np
import pandas as pd
import pytest
from scipy import integrate

import twyman
from analysis.support import analyze_logs, at, crowd, events, exposures, table
from calibration import aborts
from calibration.aborts_life import Life, stops
from twyman.lifecycle import alarms
from twyman.service.watching.index import Index
from twyman.service.watching.labelling import Labeller
from twyman.service.watching.plans import plans
from twyman.service.watching.totals import Totals
from twyman.stats import exact
from twyman.store.events import rows
from twyman.store.events.wire import Batch, Track
from watch.support import METRICS

HAD_ERROR = {"had_error": {"kind": "conversion", "goal": "decrease"}}


@pytest.mark.parametrize(("own", "others", "share"), [(35, 0, 0.5), (6, 40, 0.01), (3, 9, 0.6), (0, 0, 0.3)])
def test_the_exact_evidence_is_the_mixture(own, others, share):
    def ratio(chance):
        return (chance / share) ** own * ((1 - chance) / (1 - share)) ** others / (1 - share)

    found = exact.log_evidence(*map(np.array, (own, others, share)))
    assert found == pytest.approx(np.log(integrate.quad(ratio, share, 1)[0]), abs=1e-6)


@pytest.mark.parametrize("share", [0.01, 0.5, 0.9])
def test_the_exact_test_holds_its_level_over_every_look(share):
    own = (np.random.default_rng(1).random((2000, 200)) < share).cumsum(1)
    p = exact.p_value(exact.log_evidence(own, np.arange(1, 201) - own, np.array(share)))
    assert 0 < (p.min(1) <= 0.05).mean() <= 0.05


def test_the_windows_share_one_budget():
    assert 0.99 < sum(alarms.window_share(length, np.arange(10**6)).sum() for length in alarms.WINDOWS) <= 1


def test_an_index_finds_what_a_dictionary_does():
    random, index, held = np.random.default_rng(2), Index(np.int64), {}
    for step in range(60):
        keys = random.integers(0, 300, random.integers(0, 50))
        index.add(keys, np.full(len(keys), step))
        for key in keys.tolist():
            held.setdefault(key, []).append(step)
        asked = random.integers(0, 300, 20).tolist()
        places, values = index.find(np.array(asked))
        assert [values[places == n].tolist() for n in range(20)] == [held.get(key, []) for key in asked]


def test_running_totals_give_the_values_of_a_scorecard(site):
    metrics = METRICS | {
        "spend": {"kind": "sum", "value": "value"},
        "basket": {"kind": "mean", "value": "value", "cap": 3},
        "per_request": {"kind": "ratio", "numerator": "spend", "denominator": "requests"},
    }
    names = [name for name in metrics if name not in ("slowest", "early_errors")]
    site.start(top={"metrics": metrics}, guardrails=names)
    random, start = np.random.default_rng(3), at(1).timestamp()
    units, failed, values = random.integers(0, 400, 3000), random.random(3000) < 0.2, random.lognormal(0, 2, 3000)
    ids = [f"{'ab'[unit % 2]}{unit // 2}" for unit in units]
    log = pd.DataFrame({"user_id": ids, "value": values, "failed": failed, "status": np.where(failed, 500, 200)})
    log = log.assign(event="request", timestamp=datetime.fromtimestamp(start, UTC))
    tracked = [
        Track(row.user_id, "request", row.value, properties={"failed": row.failed, "status": row.status}, time=start)
        for row in log.itertuples()
    ]
    wanted = {name: metrics[name] for name in names}
    report = analyze_logs(exposures(*crowd(200)), log, wanted, diagnostics=names, pre_period="0d")
    estimates = {row.metric: row.estimate for row in report.results}
    unit_of = dict(zip(map(hash, ids), units, strict=True))
    with ExitStack() as stack:
        labeller = Labeller("events", rows.table("events", tracked, [Batch([], start)], np.zeros(3000, int)), stack)
        watched = plans(site.platform.workspace(site.actor.environment))["test"].watched
        for definition, (formula, found) in zip(watched, labeller.events(watched), strict=True):
            totals = Totals(formula)
            for part in np.array_split(found, 3):
                totals.add(np.array([unit_of[each] for each in part["id"]]), part["measure"], part["value"])
                seen, pairs = totals.look(lambda units: units >= 0)
            top, bottom = pairs[seen % 2 == 1].sum(0)
            bottom = 200 if formula.everyone and not formula.denominator else bottom
            if estimate := estimates[definition.name]:
                assert top / bottom == pytest.approx(estimate.treatment), definition.name
    assert sum(map(bool, estimates.values())) >= len(names) - 1


def verdict(control, treatment, sizes=(500, 500), metrics=HAD_ERROR, **plan):
    seen = [(f"{arm}{n}", arm, at()) for arm, size in zip("AB", sizes, strict=True) for n in range(size)]
    failed = [(f"{arm}{n}", at(1), 1.0) for arm, size in (("A", control), ("B", treatment)) for n in range(size)]
    plan = {"guardrails": list(metrics), "variants": dict(zip("AB", sizes, strict=True))} | plan
    return analyze_logs(exposures(*seen), events(*failed), metrics, **plan).verdicts["B"]


@pytest.mark.parametrize("plan", [{}, {"duration": "14d", "end": None, "as_of": at(2)}])
def test_a_scorecard_aborts_on_stark_harm(plan):
    found = verdict(0, 35, **plan)
    assert found.verdict == "abort"
    assert "had_error is not zero for 35 of 500 units, against 0 of 500 units in the control" in found.reason
    assert verdict(0, 500, **plan).verdict == "abort"
    assert verdict(100, 15, (5000, 50), {"errors": {"kind": "count", "goal": "decrease"}}, **plan).verdict == "abort"
    assert verdict(35, 0, **plan).verdict != "abort"
    assert verdict(1, 4, **plan).verdict != "abort"
    assert verdict(100, 15, (5000, 50), guardrails={"had_error": "1000%"}, **plan).verdict != "abort"


def test_fewer_but_larger_values_are_not_stark_harm():
    rows = table(A={"x": [1] * 32 + [0] * 468}, B={"x": [5] * 6 + [0] * 494})
    assert twyman.analyze(rows, oec="x").verdicts["B"].verdict == "inconclusive"


def test_the_calibration_meets_its_targets_and_its_screen_hides_no_alarm():
    assert not any(row.misses for each in aborts.run(np.random.default_rng(0), 5) for row in each.rows)
    for seed in range(6):
        guardrails = tuple(
            aborts.Guardrail(0.02, sign, spread, 0.02 * (2 if sign < 0 else 0.4))
            for sign, spread in [(-1, 1), (1, 1.5)]
        )
        life = Life(guardrails[seed % 2 :], [0.5, 0.1, 0.03][seed % 3], per_second=100, seconds=900)
        assert stops(np.random.default_rng(seed), life) == stops(np.random.default_rng(seed), life, -np.inf)
