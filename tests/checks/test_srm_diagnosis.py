"""A mismatch is traced to its segment, its days or its filter, and the suggested exclusion lifts the block."""

import re

import pandas as pd
from ruamel.yaml import YAML

import twyman
from analysis.support import finding
from checks.shoppers import analyze, shopping, visits


def suggested(found):
    return YAML().load(re.search(r"`(exclude: .*?)`", found.remedy)[1].replace("...", "a fault"))["exclude"]


def lose(rows, where, share):
    numbers = rows["user_id"].str[1:].astype(int)
    return rows[~(where & (rows["variant"] == "B") & (numbers % 100 < 100 * share))]


def test_a_mismatch_in_one_browser_is_placed_there_and_can_be_excluded():
    rows = visits(units=12000)
    seen = lose(rows, rows["browser"] == "safari", 0.4)
    found = finding(analyze(seen, shopping(rows), segments=["browser"]), "srm")
    assert found.status == "block" and "It lies in browser = safari" in found.message
    assert found.chart.marked == ("safari",)
    assert not analyze(seen, shopping(rows), segments=["browser"], exclude=suggested(found)).blocked


def test_a_mismatch_on_some_days_is_placed_there_and_can_be_excluded():
    rows = visits(units=12000)
    seen = lose(rows, rows["day"].between(2, 4, "left"), 0.8)
    found = finding(analyze(seen, shopping(rows), segments=["browser"]), "srm")
    assert found.status == "block" and "from 2026-03-04 to 2026-03-05" in found.message
    assert not analyze(seen, shopping(rows), exclude=suggested(found)).blocked


def test_an_even_loss_is_not_pinned_on_any_part():
    for seed in range(4):
        rows = visits(seed, units=12000)
        found = finding(analyze(lose(rows, True, 0.12), shopping(rows), segments=["browser"]), "srm")
        assert found.status == "block" and "not confined to one day or segment" in found.message


def test_a_filter_that_makes_the_mismatch_is_named():
    rows = visits()
    listed = rows.loc[rows["variant"] == "B", "user_id"].unique()[:600].tolist()
    found = finding(analyze(rows, shopping(rows), exclude=[{"units": listed, "reason": "refunds"}]), "srm")
    assert "as planned until the exclusion of 600 listed units took 0 from A and 600 from B" in found.message


def test_before_and_after_within_one_day_blocks():
    rows = visits().drop_duplicates("user_id")
    start = rows["timestamp"].min().floor("D")
    rows["timestamp"] = start + pd.to_timedelta(rows["day"] / 2 + 8 * (rows["variant"] == "B"), "h")
    found = finding(analyze(rows, shopping(rows)), "srm")
    assert found.status == "block" and "did not run at the same time" in found.message


def test_before_and_after_in_a_table_with_dates_blocks():
    rows = visits().drop_duplicates("user_id")
    rows["date"] = (rows["day"] // 2 + 7 * (rows["variant"] == "B") + 1).map("2026-03-{:02.0f}".format)
    report = twyman.analyze(rows[["variant", "date", "luck"]], oec="luck", segments="date")
    assert report.blocked and "hardly a value of date in common" in finding(report, "srm").message
