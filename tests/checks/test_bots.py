"""The rules for bots, and the check that they hit the arms alike."""

from dataclasses import asdict

import pandas as pd
import pytest

from analysis.support import at, finding
from checks.shoppers import analyze, happenings, result, shopping, visits

RATE = {"bots": {"rate": {"events": 20, "per": "1h", "where": "event = 'view'"}}}
AGENTS = {
    "u1": "Mozilla/5.0 (compatible; Googlebot/2.1)",
    "u2": "facebookexternalhit/1.1",
    "u3": "okhttp/4.12.0",
    "u4": "Mozilla/5.0 (Linux; Android 13) Chrome/120 Mobile WhatsApp/2.23",
    "u5": None,
}


def with_bursts(rows, busy):
    hour = busy.assign(timestamp=busy["timestamp"].dt.ceil("h"))
    return pd.concat([shopping(rows), *(happenings(hour, "view", minute) for minute in range(21))])


def test_crawlers_are_left_out_and_people_in_apps_are_not():
    rows = visits(units=400)
    rows["user_agent"] = [AGENTS.get(user, "Mozilla/5.0 Firefox/130") for user in rows["user_id"]]
    report = analyze(rows, shopping(rows))
    assert sum(report.units.values()) == 398
    assert (finding(report, "bots").status, finding(report, "bots").count) == ("pass", 2)
    assert sum(analyze(rows, shopping(rows), top={"bots": {"user_agents": False}}).units.values()) == 400


def test_bots_in_both_arms_pass_and_are_counted_by_arm():
    rows = visits()
    busy = rows.drop_duplicates("user_id").head(60)
    report = analyze(rows, with_bursts(rows, busy), top=RATE)
    found, counts = finding(report, "bots"), busy["variant"].value_counts()
    assert found.status == "pass" and f"{counts['A']} in A and {counts['B']} in B" in found.message
    people = rows[~rows["user_id"].isin(busy["user_id"])]
    assert asdict(result(report).raw) == pytest.approx(asdict(result(analyze(people, shopping(people))).raw))


def test_a_rule_that_takes_one_arms_users_is_listed_first_and_spoils_the_win():
    rows = visits()
    busy = rows[rows["variant"] == "B"].drop_duplicates("user_id").head(60)
    report = analyze(rows, pd.concat([with_bursts(rows, busy), shopping(rows[rows["variant"] == "B"])]), top=RATE)
    assert (report.findings[0].check, report.findings[0].status) == ("bots", "warn")
    assert report.verdicts["B"].verdict == "inconclusive" and "bots" in result(report).spoiled_by


def test_a_unit_that_becomes_a_bot_later_does_not_change_earlier_looks():
    rows = visits()
    events = with_bursts(rows, rows[rows["day"].between(9, 12)].drop_duplicates("user_id").head(300))
    then, now = (analyze(rows, events, top=RATE, duration="14d", as_of=at(days=day)) for day in (8, 14))
    for earlier, later in zip(then.trails[0].points, now.trails[0].points, strict=False):
        assert earlier.units == later.units and abs(earlier.z - later.z) < 1e-9
    assert sum(now.units.values()) == 5700
