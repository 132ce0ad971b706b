import numpy as np
import pandas as pd
import pytest
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components

from analysis.support import at, bell, crowd, events, exposures, finding
from checks.groups import of_logs, spending, users
from twyman.errors import InputError

NAME = "identity"
PAIR = ["anonymous_id", "account_id"]


def links(*rows, columns=PAIR):
    return pd.DataFrame(rows, columns=columns)


def totals(report):
    [row] = [each for each in report.results if each.segment is None]
    return round(row.raw.control * row.units.control), round(row.raw.treatment * row.units.treatment)


def paired(frame, people):
    """The first users, two to an account."""
    return links(*((frame["user_id"][n], f"account{n // 2}") for n in range(2 * people)))


def test_it_needs_a_table_of_links():
    assert finding(of_logs(users(1, 200)[0]), NAME).status == "skipped"


def test_an_accounts_events_count_once_for_the_first_unit_that_was_exposed():
    seen = exposures(*crowd(30, when=at(5)), ("early", "B", at(1)), ("late", "A", at(2)))
    table = links(
        ("late", None, "ann"),
        ("early", "laptop", None),
        (None, "laptop", "ann"),
        ("a1", "null", "bob"),
        ("b1", "null", ""),
        columns=["anonymous_id", "device_id", "account_id"],
    )
    happened = events(
        ("ann", at(9), 100),
        ("laptop", at(9), 20),
        ("late", at(9), 7),
        ("bob", at(9), 1),
        ("bob", at(3), 5000),
        ("nobody", at(9), 9000),
    )
    report = of_logs(seen, happened, links=table)
    assert totals(report) == (8, 120) and report.units == {"A": 31, "B": 31}
    assert finding(report, NAME).count == 1


def test_an_id_that_was_left_out_lends_its_events_to_nobody():
    seen = exposures(*crowd(200), ("both", "A", at()), ("both", "B", at(1)))
    happened = events(("both", at(9), 100), ("ann", at(9), 3))
    assert totals(of_logs(seen, happened, links=links(("both", "ann"), ("a1", "ann")))) == (3, 0)


@pytest.mark.parametrize("seed", range(3))
def test_people_are_the_connected_components(seed):
    frame, rng = users(seed, 1500)
    ends = rng.integers(0, 2000, (2, 900))
    _, person = connected_components(coo_array((np.ones(900), tuple(ends)), shape=(2000, 2000)), directed=False)
    variants = frame["variant"].groupby(person[:1500]).nunique()
    found = finding(of_logs(frame, links=links(*((f"u{a}", f"u{b}") for a, b in ends.T))), NAME)
    assert found.count == (variants > 1).sum() and f"into {len(variants):,} people" in found.message


def test_a_long_chain_is_one_person():
    table = links(("a0", "id0"), *((f"id{n}", f"id{n + 1}") for n in range(5000)))
    assert totals(of_logs(exposures(*crowd(30)), events(("id5000", at(1), 4)), links=table)) == (4, 0)


def test_a_hub_welds_nobody():
    frame, _ = users(2, 500)
    table = links(*((each, "unknown") for each in frame["user_id"]))
    found = finding(of_logs(frame, links=table), NAME)
    assert (found.status, found.count) == ("pass", 0) and "shared by too many: 1 id" in found.message


def test_device_7_is_not_account_7():
    seen = exposures(*((n, "AB"[n % 2], at()) for n in range(60))).rename(columns={"user_id": "device_id"})
    table = links((2, 7), (7, 9), (9, 100), columns=["device_id", "account_id"])
    happened = events((7, at(1), 5), (100, at(1), 30)).rename(columns={"user_id": "account_id"})
    project = {"exposures": {"unit": "device_id"}, "sources": {"events": {"unit": "account_id"}}}
    report = of_logs(seen, happened, links=table, project=project)
    assert totals(report) == (5, 30) and finding(report, NAME).count == 0


def test_numbers_that_do_not_collide_need_no_names():
    seen = exposures(*((n, "AB"[n % 2], at()) for n in range(60)))
    assert totals(of_logs(seen, events((900, at(1), 5)), links=links((3, 900), (4, 4)))) == (0, 5)


def test_a_few_people_pass_with_their_count():
    frame, rng = users(3)
    happened = spending(frame, rng, np.where(frame["variant"] == "B", 11, 10))
    report = of_logs(frame, happened, links=paired(frame, 100))
    found = finding(report, NAME)
    assert (
        found.status == "pass"
        and found.count == (frame["variant"][:200].groupby(np.arange(200) // 2).nunique() > 1).sum()
    )
    assert "the conclusions are the same" in found.message and report.verdicts["B"].verdict == "ship"


def test_a_material_share_spoils_everything():
    frame, _ = users(4)
    found = finding(of_logs(frame, links=paired(frame, 1000)), NAME)
    assert (found.status, found.spoils) == ("warn", ("spend",))


def test_a_win_that_rests_on_a_few_people_could_be_overturned():
    amounts = np.tile(bell(2000, 10), 2)
    amounts[2000:4000:50] += 8
    seen = exposures(*crowd(2000))
    happened = events(*zip(seen["user_id"], [at(1)] * 4000, amounts, strict=True))
    table = links(*((f"{arm}{n}", f"account{n}") for arm in "ab" for n in range(0, 2000, 50)))
    found = finding(
        of_logs(seen, happened, {"spend": {"kind": "sum", "value": "amount", "cap": "none"}}, links=table), NAME
    )
    assert found.status == "warn" and "could overturn the verdict on spend" in found.message


def test_dilution_that_may_hide_a_win_is_raised():
    seen = exposures(*crowd(2000))
    amounts = np.concatenate([bell(2000, 10), bell(2000, 10 + 1.9 * np.sqrt(2 / 2000))])
    happened = events(*zip(seen["user_id"], [at(1)] * 4000, amounts, strict=True))
    table = links(*((f"{arm}{n}", f"account{n}") for arm in "ab" for n in range(12, 2000, 25)))
    assert "could overturn the verdict on spend" in finding(of_logs(seen, happened, links=table), NAME).message


def test_an_empty_table_links_nobody():
    found = finding(of_logs(users(5, 200)[0], links=links((None, None), ("u1", None))), NAME)
    assert found.status == "skipped" and "links no unit" in found.message


@pytest.mark.parametrize("project, message", [({}, "needs 2 to 10 columns"), ({"ids": ["id", "acount"]}, "account")])
def test_the_columns_must_be_there(project, message):
    with pytest.raises(InputError, match=message):
        of_logs(users(6, 100)[0], links=links(("a", "b"), columns=["id", "account"]), project={"identities": project})
