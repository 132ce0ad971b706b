"""Every figure of a scorecard from a random table, against the same worked out with pandas."""

import numpy as np
import pandas as pd
import pytest

import twyman
from analysis import oracle, shop

METRICS = ["spend", "paid", "balance", "clicks/views"]
WEIGHTS = {"A": 5, "B": 3, "C": 2}


def observed(units, metric, covariates=()):
    raw = units[metric.split("/")].astype(float)
    capped = oracle.shrunk(raw, ["auto"] * 2) if "/" in metric else raw.apply(oracle.clipped)
    return oracle.Observed(raw, capped, oracle.regressors(units, covariates)).among(raw.dropna().index)


def check_all(report, units, covariates=()):
    assert report.results
    for result in report.results:
        inside = units
        if result.segment:
            inside = units[units[result.segment.name].fillna("(missing)") == result.segment.value]
        oracle.check(result, observed(units, result.metric, covariates), inside.assign(phase=0))


@pytest.mark.parametrize("covariates", [[], ["age"], ["age", "plan", "device"]])
def test_one_row_a_unit(covariates):
    rows = shop.rows(1, 4000, groups=4000, weights=WEIGHTS)
    report = twyman.analyze(rows, metrics=METRICS, weights=WEIGHTS, segments="device", covariates=covariates)
    check_all(report, rows, covariates)


def test_a_units_rows_are_added_up_and_its_first_row_describes_it():
    rows = shop.rows(2, 5000, groups=1500, weights=WEIGHTS)
    units = rows.drop_duplicates("group").set_index("group")
    sums = rows.groupby("group").agg(dict.fromkeys(["spend", "balance", "clicks", "views"], "sum") | {"paid": "any"})
    report = twyman.analyze(rows, unit="group", metrics=METRICS, weights=WEIGHTS, segments="plan", covariates="age")
    check_all(report, units.assign(**sums), ["age"])


def test_the_first_row_is_still_first_when_many_threads_read_the_table():
    ids = np.tile(np.arange(1000), 400)
    rows = pd.DataFrame({"id": ids, "variant": ids % 2, "x": 1.0, "visit": np.where(np.arange(len(ids)) < 1000, 1, 2)})
    assert [row.segment and row.segment.value for row in twyman.analyze(rows, segments="visit").results] == [None, "1"]


@pytest.mark.parametrize("empty", ["zero", "skip"])
def test_empty_cells(empty):
    rows = shop.rows(3, 1500, groups=1500, weights=WEIGHTS)
    report = twyman.analyze(rows, metrics=["rating", "rating/views"], weights=WEIGHTS, covariates="age", empty=empty)
    check_all(report, rows.fillna({"rating": 0}) if empty == "zero" else rows, ["age"])


@pytest.mark.parametrize("covariates", [[], ["age"]])
def test_clusters_are_ratios_of_their_totals(covariates):
    rows = shop.rows(4, 6000, groups=500, weights=WEIGHTS)
    report = twyman.analyze(
        rows, cluster="group", metrics=METRICS, weights=WEIGHTS, segments=["plan", "device"], covariates=covariates
    )
    clusters = rows.drop_duplicates("group").set_index("group").assign(phase=0)
    assert report.units == dict(clusters.variant.value_counts())
    for metric in METRICS:
        for arm, segment in [("B", None), ("C", None), ("B", ("plan", "pro")), ("C", ("device", "phone"))]:
            inside = rows[rows[segment[0]] == segment[1]] if segment else rows
            by_row = observed(rows, metric, covariates).among(inside.index)
            sides = (each if "/" in metric else each.assign(rows=1) for each in (by_row.raw, by_row.capped))
            raw, capped = (pd.DataFrame(each.groupby(rows.group).sum()) for each in sides)
            by_cluster = oracle.Observed(raw, capped, by_row.covariates.groupby(rows.group).mean())
            oracle.check(report.result(metric, arm, segment), by_cluster, clusters, clustered=True)
