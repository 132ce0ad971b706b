"""A quick, seeded calibration. Its runs are few, so it catches gross faults and `make calibrate` the rest."""

import math
from dataclasses import replace

import numpy as np
import pytest

from calibration import aa, command, faults, healthy, parity, population, scenarios, sequential, shortcut, trial
from calibration.metrics import METRICS
from calibration.tables import Figure, Row, Table, Target
from twyman.scorecard import Finding
from twyman.simulate import FAULTS, Scenario
from twyman.stats.inference import Comparison

ERRORS = 3.5  # wide enough that dozens of figures pass together whatever the seed


def misses(tables):
    rows = [row for table in tables for row in table.rows if row.target]
    assert rows
    return [row.cells() for row in rows if not replace(row.target, errors=ERRORS).is_met(row.figure)]


def test_the_shortcut_agrees_with_the_analysis_of_logs():
    assert command.main(["--part", "parity", "--runs", "1"]) == 0


def test_parity_notices_other_data():
    one = trial.draw(np.random.default_rng(0), {"oec": "spend"}, 2_000, sequential.BUY_CHANCE)
    other = replace(one, population=one.population.treated(one.is_treated, 0.001))
    assert parity.difference(one.scorecard(), one.scorecard()) == 0
    assert parity.difference(one.scorecard(), other.scorecard()) > 1e-6


def test_aa_tests_give_about_five_percent_for_every_kind():
    tables = list(aa.run(np.random.default_rng(0), 300))
    assert [len(table.rows) for table in tables] == [len(METRICS)] * len(aa.SHARES)
    assert misses(tables) == []


def test_aa_tests_notice_an_error_that_is_too_small(monkeypatch):
    honest = Comparison.z.fget
    monkeypatch.setattr(Comparison, "z", property(lambda self: 2 * honest(self)))
    assert misses(aa.run(np.random.default_rng(0), 50))


def test_the_error_allows_for_slopes_fitted_on_few_units_with_history():
    rng = np.random.default_rng(0)
    found = []
    for _ in range(20):
        users = population.draw(rng, 20_000, aa.BUY_CHANCE)
        found.append(shortcut.comparison(users, "own_order", rng.random((100, 20_000)) < 0.15).adjusted.z)
    assert np.std(found) == pytest.approx(1, abs=0.07)


def test_daily_looks_keep_their_promises():
    tables = list(sequential.run(np.random.default_rng(0), 120))
    assert misses(tables) == []
    ours, *_, naive = tables[0].rows
    assert naive.figure.value > 2 * ours.figure.value


@pytest.mark.parametrize(("value", "status"), [(0.05, 0), (0.07, 1), (math.nan, 1)])
def test_a_miss_is_marked_and_fails_the_command(monkeypatch, capsys, value, status):
    table = Table("Rates", ["Kind", "Rate"], [Row("sum", Figure(value, 0.01), Target("4 to 6%", 0.04, 0.06))])
    monkeypatch.setattr(command, "PARTS", {"aa": (lambda rng, runs: [table], 1)})
    assert command.main([]) == status
    assert ("MISS" in capsys.readouterr().out) == bool(status)


def test_a_bad_number_of_runs_is_refused(capsys):
    with pytest.raises(SystemExit, match="2"):
        command.main(["--runs", "0"])
    assert "whole number from 1" in capsys.readouterr().err


def raised(check, status="warn", p_value=0.001):
    return Finding(check, status, "", p_value=p_value)


def test_a_real_run_names_its_fault():
    reports = scenarios.findings_of_each([Scenario.of(name, units=2_000) for name in ("bad_rows", "unknown_variant")])
    assert [faults.alarms(each, "")[0] for each in reports] == ["bad_rows", "unknown_variant"]


def test_the_matrix_marks_a_fault_that_is_missed_or_listed_second(monkeypatch):
    def findings(scenario):
        if scenario.fault == "novelty" or scenario.size < 1:
            return [raised("novelty", "pass")]
        first = "srm" if scenario.fault == "funnel" else "borderline"
        return [raised(first), raised(scenario.fault)]

    monkeypatch.setattr(faults, "findings_of_each", lambda each: list(map(findings, each)))
    summary, matrix = faults.run(np.random.default_rng(0), 2)
    assert [row.label for row in summary.rows if row.misses] == ["`novelty`", "`funnel`"]
    assert {row.details[1] for row in summary.rows} == {"0%"}
    assert [row.label.split()[1] for row in matrix.rows if row.misses] == ["`novelty`"]
    funnel = dict(zip(FAULTS, matrix.rows[list(FAULTS).index("funnel")].details, strict=True))
    assert {check: cell for check, cell in funnel.items() if cell} == {"srm": "100", "funnel": "100"}


@pytest.mark.parametrize(
    ("finding", "every", "missed"),
    [
        (raised("srm", "block"), 100, ["Blocked"]),
        (raised("srm", "block"), 200, []),
        (raised("weekday"), 10, ["A false warning"]),
        (raised("weekday"), 20, []),
        (raised("weekday", p_value=None), 1, []),
        (raised("underpowered"), 1, []),
    ],
)
def test_healthy_runs_count_false_alarms_and_not_facts_about_the_plan(monkeypatch, finding, every, missed):
    monkeypatch.setattr(healthy, "findings_of_each", lambda each: [[finding] * (n % every == 0) for n in range(200)])
    overall, _ = healthy.run(np.random.default_rng(0), 200)
    assert [row.label for row in overall.rows if row.misses] == missed and len(overall.header) == 6
