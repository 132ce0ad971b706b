import json

import pandas as pd
import pytest
from scipy import stats

import twyman
from analysis.support import END, SPEND, bell, finding, spec, table
from cli.support import run
from twyman import InputError

COLUMNS = ["metric", "variant", "units", "mean", "variance"]
ONE_LOOK = [("y", "A", 5000, 10, 25), ("y", "B", 5000, 10.4, 36)]


def once(*rows):
    return pd.DataFrame(rows or ONE_LOOK, columns=COLUMNS)


def daily(z_by_day, metric="y"):
    rows = []
    for day, z in enumerate(z_by_day, 1):
        units = 10_000 * day
        rows += [(day, metric, "A", units, 10, 25), (day, metric, "B", units, 10 + z * (50 / units) ** 0.5, 25)]
    return pd.DataFrame(rows, columns=["day", *COLUMNS])


def changed(frame, row, **cells):
    frame = frame.astype(dict.fromkeys(cells.keys() & {"units", "mean", "variance", "day"}, float))
    frame.loc[row, list(cells)] = list(cells.values())
    return frame


def analyze(data, **options):
    return twyman.analyze(data, summary=True, **{"oec": "y"} | options)


def notes(report):
    return " ".join(report.notes)


def test_one_look_is_welchs_test():
    report = analyze(once())
    expected = stats.ttest_ind_from_stats(10.4, 6, 5000, 10, 5, 5000, equal_var=False)
    row = report.result("y")
    assert row.raw.p_value == pytest.approx(expected.pvalue) == row.estimate.p_value
    assert row.estimate.lift == pytest.approx(0.04)
    assert report.verdicts["B"].verdict == "ship" and report.units == {"A": 5000, "B": 5000}
    assert "guards against skew were skipped" in notes(report)


def test_a_summary_agrees_with_the_table_behind_it():
    rows = table(A={"y": bell(400, 10, 2)}, B={"y": bell(400, 10.5, 3)})
    whole = twyman.analyze(rows, oec="y").result("y").raw
    summed = rows.groupby("variant").y.agg(units="size", mean="mean", variance="var").reset_index().assign(metric="y")
    raw = analyze(summed).result("y").raw
    assert (raw.difference, raw.se, raw.p_value) == pytest.approx((whole.difference, whole.se, whole.p_value))


def test_checks_that_cannot_look_are_skipped():
    report = analyze(once())
    assert {finding(report, check).status for check in ("multiple_variants", "bad_rows")} == {"skipped"}


@pytest.mark.parametrize("name", ["s.csv", "s.parquet", "s.jsonl"])
def test_any_format_any_case_and_any_order(tmp_path, name):
    frame = changed(daily([1, 4]), 2, variant=" a", metric="Y").iloc[[1, 0, 3, 2]].rename(columns=str.upper)
    writers = {
        "s.csv": lambda path: frame.to_csv(path, index=False, sep=";", decimal=","),
        "s.parquet": frame.to_parquet,
        "s.jsonl": lambda path: frame.to_json(path, orient="records", lines=True),
    }
    writers[name](tmp_path / name)
    assert analyze(tmp_path / name).result("y").estimate.lift == pytest.approx(0.02)


def test_days_without_a_plan_are_one_look_at_the_last():
    report = analyze(daily([5, 5, 1]))
    assert report.progress is None and not report.result("y").estimate.significant
    assert "last day (day 3)" in notes(report) and "--duration" in notes(report)


@pytest.mark.parametrize(
    ("z_by_day", "options", "verdict"),
    [
        ([2.5] * 8, {}, "continue"),
        ([6] * 3, {}, "continue"),
        ([-6] * 2, {}, "abort"),
        ([6] * 2, {"goals": "y=decrease"}, "abort"),
        ([1] * 6 + [4], {}, "ship"),
        ([1] * 6 + [4], {"min_units": 200_000}, "continue"),
        ([1] * 13 + [2.2], {}, "replicate"),
        ([1] * 6 + [5], {"duration": None, "open_ended": True}, "ship"),
    ],
)
def test_a_plan_makes_it_sequential(z_by_day, options, verdict):
    assert analyze(daily(z_by_day), **{"duration": "14d"} | options).verdicts["B"].verdict == verdict


def test_blind_hides_a_running_test():
    report = analyze(daily([1] * 8), duration="14d", blind=True)
    assert report.blinded == ("B",) and not report.results


@pytest.mark.parametrize(
    "dated", [lambda day: pd.Timestamp("2026-03-01") + pd.to_timedelta(day, "D"), lambda day: 46_082 + day]
)
def test_dates_count_from_the_first(dated):
    frame = daily([1] * 6 + [4])
    report = analyze(frame.assign(day=dated(frame.day)), duration="14d")
    assert report.progress.day == 7 and report.verdicts["B"].verdict == "ship"


def test_a_mismatch_that_healed_is_found_on_its_day():
    report = analyze(changed(daily([0] * 5), 3, units=18_000).query("day != 1"))
    assert report.blocked and "By day 2" in finding(report, "srm").message


def test_weights_state_the_split_and_the_variants():
    frame = once(("y", "A", 9000, 10, 25), ("y", "B", 1000, 10, 25), ("y", "stray", 20, 10, 25))
    assert analyze(frame).blocked
    report = analyze(frame, weights="a=90,b=10")
    assert report.units == {"A": 9000, "B": 1000} and finding(report, "unknown_variant").count == 20


def test_the_split_is_checked_on_the_widest_metric():
    report = analyze(once(("basket", "A", 500, 30, 90), ("basket", "B", 700, 30, 90), *ONE_LOOK), metrics="basket")
    assert not report.blocked and report.units == {"A": 5000, "B": 5000}
    assert report.result("basket").units.treatment == 700 and "The units of basket differ" in notes(report)


def test_a_rate_is_recognised_by_its_variance():
    report = analyze(once(("paid", "A", 5000, 0.1, 0.09), ("paid", "B", 5000, 0.2, 0.16), *ONE_LOOK), metrics="paid")
    assert {metric.name: metric.is_rate for metric in report.metrics} == {"y": False, "paid": True}


def test_a_diagnostic_without_a_variance_is_left_out():
    report = analyze(once(("x", "A", 5000, 1, None), ("x", "B", 5000, 1, 2), *ONE_LOOK), metrics="x")
    assert [metric.name for metric in report.metrics] == ["y"] and "x (no variance)" in notes(report)


def test_an_earlier_day_without_a_variance_is_not_a_look():
    report = analyze(changed(daily([1] * 6 + [9, 1]), 13, variance=None), duration="14d")
    assert report.verdicts["B"].verdict == "continue" and "no look at y on day 7 (no variance)" in notes(report)


def test_the_first_days_may_have_no_units():
    frame = changed(changed(daily([1] * 6 + [4]), 0, units=0), 1, units=0)
    report = analyze(frame, duration="14d")
    assert report.verdicts["B"].verdict == "ship" and "day 1 (no unit)" in notes(report)
    with pytest.raises(InputError, match="day 1: there is no unit"):
        analyze(frame[:2])


def test_a_guardrail_may_start_late():
    frame = pd.concat([daily([1] * 6 + [4, 4]), daily([0] * 8, "stayed").query("day == 8")])
    report = analyze(frame, guardrails="stayed=5%", duration="14d")
    assert report.verdicts["B"].verdict == "ship" and report.result("y").estimate.day == 8


@pytest.mark.parametrize(("units", "variance", "reason"), [(5000, 0, "do not vary"), (1, 4, "only one unit")])
def test_figures_that_allow_no_test_get_a_reason(units, variance, reason):
    row = analyze(once(("y", "A", units, 1, variance), ("y", "B", units, 2, variance))).result("y")
    assert row.estimate is None and reason in row.unavailable


def test_one_experiment_of_several():
    frame = pd.concat([once().assign(experiment="007"), once().assign(experiment="next")])
    assert analyze(frame, experiment="007").experiment == "007"
    with pytest.raises(InputError, match="2 experiments: name one with --experiment"):
        analyze(frame)
    with pytest.raises(InputError, match="Did you mean 'next'"):
        analyze(frame, experiment="nxt")


@pytest.mark.parametrize(
    ("frame", "message"),
    [
        (changed(once(), 1, variance=-1), r"metric 'y', variant 'B': the variance is negative \(-1\)"),
        (changed(once(), 1, variance=None), "variant 'B': there is no variance"),
        (changed(once(), 0, mean=None), "variant 'A': there is no mean"),
        (changed(once(), 0, mean=float("inf")), "variant 'A': the mean is inf"),
        (changed(once(), 1, units=0), "variant 'B': `units` is 0"),
        (changed(once(), 1, units=4999.5), "`units` is 4,999.5. Give a whole number"),
        (changed(once(), 1, units=None), "`units` is empty"),
        (changed(once(), 1, variant=" "), "'variant' is empty in 1 row"),
        (changed(daily([1] * 3), 5, units=100), "variant 'B', day 3: the units fall, from 20,000"),
        (changed(daily([1]), 0, day=0), "day 0 is outside the experiment"),
        (changed(daily([1]), 0, day=None), "'day' is empty"),
        (daily([1] * 3).drop(index=2), "variant 'A', day 2: there is no row"),
        (once(*ONE_LOOK, ONE_LOOK[1]), "variant 'B': there are 2 rows"),
        (once(ONE_LOOK[1]), "needs 2 to 100 variants.* the control too"),
        (changed(once(), 0, variant="C"), "Cannot tell the control"),
        (once().rename(columns={"variance": "sd"}), "not a summary: it lacks 'variance'"),
        (once().iloc[:0], "no rows"),
    ],
)
def test_a_malformed_summary_is_refused_by_name(frame, message):
    with pytest.raises(InputError, match=message):
        analyze(frame)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"control": "old"}, "--control: there is no variant 'old'"),
        ({"oec": "yy"}, "--oec: .* no metric 'yy'. Did you mean 'y'"),
        ({"goals": "x=decrease"}, "--goals: 'x' is not one of the metrics"),
        ({"weights": "A=1,C=1"}, "--weights: there is no variant 'C'"),
        ({"weights": "A=1"}, "--weights: name each variant"),
        ({"segments": "country"}, "--segments is for a table"),
        ({"duration": "14d"}, "--duration needs a look for each day"),
        ({"duration": "14"}, "--duration: '14' is not a duration"),
        ({"duration": "14d", "open_ended": True}, "contradict"),
        ({"blind": True}, "--blind is for a running test"),
        ({"as_of": "2026-03-02"}, "--as-of"),
        ({"experiment": "x"}, "has no column 'experiment'"),
    ],
)
def test_options_that_do_not_fit_are_refused(options, message):
    with pytest.raises(InputError, match=message):
        analyze(once(), **options)


def test_a_plan_is_refused_where_it_cannot_apply():
    with pytest.raises(InputError, match="--duration needs figures by day"):
        twyman.analyze(table(A={"y": [1]}, B={"y": [2]}), duration="14d")
    with pytest.raises(InputError, match="open_ended: this contradicts `duration`"):
        twyman.analyze(spec(SPEND, end=END, duration="14d", open_ended=True))
    with pytest.raises(InputError, match="this is a spec"):
        twyman.analyze(spec(SPEND), summary=True)


def test_the_command(tmp_path):
    daily([1] * 6 + [4]).to_csv(tmp_path / "s.csv", index=False)
    command = ["analyze", "--summary", "s.csv", "--oec", "y", "--duration", "2w"]
    done = run(*command, "--json", cwd=tmp_path)
    assert done.returncode == 0 and json.loads(done.stdout)["verdicts"]["B"]["verdict"] == "ship"
    both = run(*command, "table.csv", cwd=tmp_path)
    assert both.returncode == 2 and "Name one input" in both.stderr
