"""Where each trust check passes, warns and blocks, and what a block withholds."""

import pandas as pd
import pytest

import twyman
from analysis.support import START, analyze_logs, at, bell, crowd, events, exposures, finding, table

ONE_ORDER = events(("a0", at(1), 1))


def split(weights=None, *, reveal=False, **sizes):
    rows = table(**{arm: {"x": bell(size, 5)} for arm, size in sizes.items()})
    return twyman.analyze(rows, oec="x", weights=weights, reveal=reveal)


def test_a_healthy_log_passes_everything():
    report = analyze_logs(exposures(*crowd(30)), ONE_ORDER)
    checks = ("srm", "multiple_variants", "unknown_variant", "unmatched_ids", "bad_rows")
    assert {finding(report, check).status for check in checks} == {"pass"}
    assert not report.blocked


@pytest.mark.parametrize(
    ("sizes", "weights", "status"),
    [
        ({"A": 900, "B": 100}, "A=90,B=10", "pass"),
        ({"A": 900, "B": 100}, None, "block"),
        ({"A": 551, "B": 449}, None, "pass"),  # p = 0.0013
        ({"A": 553, "B": 447}, None, "block"),  # p = 0.0008
        ({"B": 600, "C": 600}, "A=1,B=1,C=1", "block"),
    ],
)
def test_srm(sizes, weights, status):
    assert finding(split(weights, **sizes), "srm").status == status


def test_an_arm_of_the_plan_that_the_log_lacks_is_a_mismatch():
    report = analyze_logs(exposures(*crowd(600)), ONE_ORDER, variants={"old": 1, "A": 1, "B": 1}, control="old")
    assert report.units == {"old": 0, "A": 600, "B": 600}
    assert "old has 0" in finding(report, "srm").message
    assert report.blocked


def test_a_mismatch_stays_when_later_days_even_it_out():
    seen = [(f"{arm}{n}", arm, at(days=int(n >= first))) for arm, first in [("A", 300), ("B", 100)] for n in range(400)]
    found = finding(analyze_logs(exposures(*seen), events(("A0", at(1), 1))), "srm")
    assert found.status == "block"
    assert "By day 1" in found.message


def test_srm_counts_clusters_and_not_their_rows():
    rows = table(A={"x": bell(2000, 5), "shop": [f"a{n % 50}" for n in range(2000)]}, B={"x": bell(50, 5)})
    rows["shop"] = rows.shop.fillna(pd.Series(rows.index.astype(str)))
    report = twyman.analyze(rows, cluster="shop")
    assert (report.units, finding(report, "srm").status) == ({"A": 50, "B": 50}, "pass")


def test_a_block_withholds_the_results_and_revealing_them_changes_no_verdict():
    withheld, revealed = (split(A=700, B=300, reveal=reveal) for reveal in (False, True))
    assert (len(withheld.results), len(revealed.results)) == (0, 1)
    assert withheld.verdicts["B"].verdict == revealed.verdicts["B"].verdict == "invalid"
    assert "--weights" in finding(withheld, "srm").remedy


@pytest.mark.parametrize(("count", "status"), [(2, "pass"), (4, "warn"), (20, "warn"), (22, "block")])
def test_multiple_variants_of_200_units(count, status):
    both = [(f"both{n}", arm, START) for n in range(count) for arm in "AB"]
    found = finding(analyze_logs(exposures(*crowd(100 - count // 2), *both), ONE_ORDER), "multiple_variants")
    assert (found.status, found.count) == (status, count)


def test_a_cluster_in_two_variants_is_left_out_whole():
    rows = table(A={"x": bell(40, 5), "shop": range(40)}, B={"x": bell(40, 5), "shop": range(39, 79)})
    report = twyman.analyze(rows, cluster="shop")
    assert (report.units, finding(report, "multiple_variants").count) == ({"A": 39, "B": 39}, 1)


@pytest.mark.parametrize(("count", "status"), [(0, "pass"), (2, "warn"), (20, "warn"), (22, "block")])
def test_unknown_variant_of_200_units(count, status):
    strays = [(f"stray{n}", "beta", START) for n in range(count)]
    found = finding(analyze_logs(exposures(*crowd(100 - count // 2), *strays), ONE_ORDER), "unknown_variant")
    assert (found.status, found.count) == (status, count)
    assert ("'beta'" in found.message) == bool(count)


def test_a_variant_in_another_case_is_the_same_variant():
    report = analyze_logs(exposures(*crowd(5), ("a0", "a", at(1)), ("late", " b ", START)), ONE_ORDER)
    assert report.units == {"A": 5, "B": 6}


@pytest.mark.parametrize(
    ("matching", "misspelt", "outsiders", "status"),
    [(50, 0, 500, "pass"), (50, 3, 0, "warn"), (50, 25, 0, "block"), (0, 0, 25, "block"), (0, 0, 0, "warn")],
)
def test_unmatched_ids(matching, misspelt, outsiders, status):
    ids = [f"{stem}{n}" for stem, count in [("a", matching), ("B", misspelt), ("x", outsiders)] for n in range(count)]
    happened = events(*[(who, at(1), 1) for who in ids], ("a0", at(days=-1), 1))
    found = finding(analyze_logs(exposures(*crowd(50)), happened), "unmatched_ids")
    assert (found.status, found.count) == (status, misspelt + outsiders)


def test_a_table_has_no_ids_to_match():
    assert finding(split(A=30, B=30), "unmatched_ids").status == "skipped"


@pytest.mark.parametrize("column", ["user_id", "variant", "timestamp"])
@pytest.mark.parametrize(("count", "status"), [(10, "warn"), (11, "block")])
def test_bad_rows_of_100(column, count, status):
    seen = exposures(*crowd(50))
    seen.loc[45 : 44 + count, column] = None
    found = finding(analyze_logs(seen, ONE_ORDER), "bad_rows")
    assert (found.status, found.count) == (status, count)


def test_empty_cells_block_until_the_user_says_what_they_mean():
    rows = table(A={"x": [2.0, None] * 30}, B={"x": [3.0, None] * 30})
    found = finding(twyman.analyze(rows, oec="x"), "bad_rows")
    assert (found.status, found.count) == ("block", 60)
    assert "--empty" in found.remedy
    means = [twyman.analyze(rows, oec="x", empty=empty).result("x").raw.control for empty in ("zero", "skip")]
    assert means == [1, 2]
