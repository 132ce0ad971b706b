"""Properties as columns, through to a report."""

import json

import pytest

import twyman
from collector.support import append, column, exposure, stored, table, track
from twyman.store.events.columns import MOST_COLUMNS

EXPERIMENT = {"variants": {"a": 1, "b": 1}, "control": "a"}


def enrol(log):
    units = [(f"{arm}{n}", arm, {"Country": ["US", "FR"][n % 2]}) for arm in "ab" for n in range(20)]
    append(log, *(exposure(unit, arm, attributes=attributes) for unit, arm, attributes in units))


def totals(log, metrics, uses=None, **experiment):
    """Each metric's sum over arm b."""
    spec = {"metrics": metrics, "experiments": {"e": EXPERIMENT | {"diagnostics": list(metrics)} | experiment}}
    with log.snapshot("production", {"events": uses or {}}) as logs:
        spec |= {"exposures": {"path": logs.paths["exposures"]}, "sources": {"events": {"path": logs.paths["events"]}}}
        if "identities" in logs.paths:
            spec["identities"] = {"path": logs.paths["identities"], "ids": ["user_id", "alias"]}
        results = twyman.analyze(spec).to_dict()["results"]
    return {each["metric"]: round(each["raw"]["treatment"] * 20, 9) for each in results if not each["segment"]}


def compacted(log, *bags, **options):
    append(log, *(track("b1", properties=bag) for bag in bags), **options)
    stored(log)


def test_a_report_filters_and_sums_properties_that_came_at_different_times(log):
    enrol(log)
    compacted(log, {"amount": 10})
    compacted(log, {"Amount": 9.99, "plan": "pro", "cart": {"Item Count": 3}})
    compacted(log, {"AMOUNT": 5, "plan": "free", "gift": True, "value": 100, "order": 2**53 + 1}, {"order": 2**53})
    append(log, track("b2", value=2.5))
    found = totals(
        log,
        {
            "amount": {"kind": "sum", "value": "amount"},
            "pro": {"kind": "sum", "value": "amount", "where": "plan = 'pro'"},
            "items": {"kind": "sum", "value": "cart.item_count"},
            "gifts": {"kind": "count", "where": "gift"},
            "value": {"kind": "sum", "value": "value"},
            "their_value": {"kind": "sum", "value": "properties.value"},
            "one_order": {"kind": "count", "where": f'"order" = {2**53 + 1}'},
            "orders": {"kind": "distinct", "value": "order"},
            "never_sent": {"kind": "count", "where": "coupon = 'x' or discount > 1"},
            "from_json": {"kind": "count", "where": "(properties ->> '$.plan') = 'free'"},
        },
        {"coupon": "text", "discount": "number"},
        segments=["country"],
    )
    assert found == {
        **{"amount": 24.99, "pro": 9.99, "items": 3, "gifts": 1, "value": 2.5, "their_value": 100},
        **{"one_order": 1, "orders": 2, "never_sent": 0, "from_json": 1},
    }


def test_a_new_property_rewrites_no_file_and_is_empty_in_older_ones(log):
    enrol(log)
    compacted(log, {"amount": 10})
    before = {*log.folder.glob("parquet/**/*.parquet")}
    compacted(log, {"amount": 5, "plan": "pro"})
    assert totals(log, {"pro": {"kind": "sum", "value": "amount", "where": "plan = 'pro'"}}) == {"pro": 5}
    assert before < {*log.folder.glob("parquet/**/*.parquet")}


def test_a_property_of_mixed_types_is_read_as_the_metric_needs(log):
    enrol(log)
    compacted(log, *[{"amount": "junk", "size": 42}] * 9, public=True)
    compacted(log, {"amount": 5, "size": "XL"}, {"amount": "2.5", "size": 42.0}, {"amount": [1]})
    metrics = {
        "amount": {"kind": "sum", "value": "amount"},
        "large": {"kind": "count", "where": "size = 'XL'"},
        "numbered": {"kind": "count", "where": "size = '42'"},
    }
    assert totals(log, metrics, {"amount": "number", "size": "text"}) == {"amount": 7.5, "large": 1, "numbered": 10}


def test_invented_names_lose_nothing_and_crowd_out_nothing(log):
    enrol(log)
    junk = [{f"junk{n}-{k}": k for k in range(500)} for n in range(20)]
    compacted(log, *junk, public=True)
    compacted(log, {"scroll": 0.5}, public=True)
    compacted(log, {"amount": 3})
    names = table(log).column_names
    assert sum(name.startswith("junk") for name in names) == MOST_COLUMNS["public"]
    assert ("amount" in names, "scroll" in names) == (True, False)
    assert all(bag in map(json.loads, column(log, "properties")) for bag in junk)
    assert totals(log, {"scroll": {"kind": "sum", "value": "scroll"}}, {"scroll": "number"}) == {"scroll": 0.5}


def test_the_commonest_names_get_the_last_room(log, monkeypatch):
    monkeypatch.setitem(MOST_COLUMNS, "public", 1)
    compacted(log, {"rare": 1}, {"common": 1}, {"common": 1}, public=True)
    assert table(log).column_names[-1] == "common"


@pytest.mark.parametrize(
    ("values", "type_", "read"),
    [
        ([1, 2**63 - 1], "int64", [1, 2**63 - 1]),
        ([1, 2.5], "double", [1, 2.5]),
        ([2**64 + 1], "string", [str(2**64 + 1)]),
        ([True, False, None], "bool", [True, False, None]),
        (["007", "7"], "string", ["007", "7"]),
        ([1, 2, "n/a", "nan", True], "double", [1, 2, None, None, 1]),
        (["S", "M", "L", 42, "XL"], "string", ["S", "M", "L", "42", "XL"]),
        ([[1, "a"]], "string", ['[1,"a"]']),
    ],
)
def test_types_across_files(log, values, type_, read):
    for number, value in enumerate(values):
        append(log, track(value=number, properties={"x": value}))
        stored(log)
    rows = table(log).sort_by("value")
    assert (str(rows["x"].type), rows["x"].to_pylist()) == (type_, read)


def test_awkward_names_leave_our_columns_and_the_report_alone(log):
    enrol(log)
    ours = ["User ID", "timestamp", "event", "properties", "file_index", "filename", "received"]
    compacted(
        log, dict.fromkeys([*ours, "", " ", "a\0b", "\u200b", "n" * 101, "a'\"; --", "用户", "a.b"], "x") | {"a": 1}
    )
    [row] = stored(log)
    assert (row["user_id"], row["properties.user_id"], row["用户"]) == ("b1", "x", "x")
    assert totals(log, {"all": {"kind": "count", "where": "event = 'purchase' and a.b = 'x'"}}) == {"all": 1}


def test_a_snapshot_names_the_properties_that_no_event_has_had(log):
    compacted(log, {"amount": 1})
    with log.snapshot("production", {"events": {"amount": "number", "amuont": "number", "event": "text"}}) as logs:
        assert logs.unseen == {"events": ["amuont"]}


def test_an_experiment_on_either_kind_of_id_gets_the_events_of_a_message_with_both(post, log):
    enrol(log)
    for ids, revenue in [(("b1", "phone"), 1), ((None, "phone"), 10), (("account", "b2"), 100)]:
        message = {"userId": ids[0], "anonymousId": ids[1], "event": "e", "properties": {"revenue": revenue}}
        post("/v1/track", message)
    assert totals(log, {"revenue": {"kind": "sum", "value": "value"}}) == {"revenue": 111}
