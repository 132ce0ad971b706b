"""Faults that other tools have shipped, with their right answers. Many share a report, since Spark is slow to ask."""

from datetime import UTC, datetime
from decimal import Decimal

import pyarrow as pa
import pytest

from analysis.support import at, finding, spec
from portability.support import on

EVERYWHERE = on("analyst", "spark", slowly=["reader"])
QUOTED = 'it\'s "net"; --'
SIZE = 500  # units in each arm, beside the named ones


def total(event, **keys):
    return {"kind": "sum", "value": "amount", "where": f"event = '{event}'", **keys}


def table(names, rows):
    return pa.table(dict(zip(names.split(), zip(*rows, strict=True), strict=True)))


def logs():
    """Berlin's clocks go forward on 29 March, inside the windows. Its wall clock is two hours ahead after that."""
    seen = [
        (f"{arm}{n}", arm, "2026-03-25 10:00:00", "Côte d'Ivoire" if n % 2 else None)
        for arm in "AB"
        for n in range(SIZE)
    ]
    seen += [("A0", "A", "2026-03-26 10:00:00", "Peru")]  # again, with another segment
    seen += [("both", "A", "2026-03-25 10:00:00", "Peru"), ("both", "B", "2026-03-26 10:00:00", "Peru")]
    seen += [(name, "A", "2026-03-25 10:00:00", "Peru") for name in ("", None)]
    seen += [("7", "A", "2026-03-30T10:00:00+02:00", "Peru"), ("007", "B", "2026-03-30T10:00:00+02:00", "Peru")]

    def event(user, name, amount, time="2026-03-26T12:00:00Z"):
        return user, time, name, float(amount)

    happened = [event("A0", "order", 30), event("both", "order", 1000), event(None, "order", 1000)]
    happened += [event("A1", "early", 50, "2026-03-25 09:00:00"), event("A1", "early", 5, "2026-03-25 11:00:00")]
    happened += [event("7", "offset", 3, "2026-03-30T09:00:00Z"), event("7", "offset", 50, "2026-03-30T07:59:00Z")]
    # Seven days after 10:00 is 11:00 on the wall.
    happened += [event("A2", "week", 4, "2026-04-01 10:30:00"), event("A2", "week", 50, "2026-04-01 11:00:00")]
    happened += [event("A3", "odd", each) for each in (2, "nan", "nan")]
    happened += [event(f"{arm}{n}", "rare", 40) for arm in "AB" for n in range(2)]
    happened += [event(f"{arm}{n}", "eight", 8) for arm in "AB" for n in [*range(100), *[0] * 49]]
    happened += [event(f"B{n}", "new", 1) for n in range(250)]
    happened += [event(f"{arm}{n}", "loss", loss) for arm, loss in (("A", -8), ("B", -6)) for n in range(SIZE)]
    return {
        "exposures": table("user_id variant timestamp country", seen),
        "events": table("user_id timestamp event amount", happened),
    }


@EVERYWHERE
def test_faults_of_logs(place):
    metrics = {name: total(name) for name in ("early", "offset", "odd", "rare", "eight", "new", "loss", "never")}
    metrics |= {QUOTED: total("order"), "week": total("week", window="7d")}
    metrics["orders"] = {"kind": "count", "where": "event = 'eight'"}
    metrics["per_order"] = {"kind": "ratio", "numerator": "eight", "denominator": "orders"}
    start, end = datetime(2026, 3, 25, tzinfo=UTC), datetime(2026, 4, 2, tzinfo=UTC)
    plan = spec(metrics, start=start, end=end, variants=dict.fromkeys("ABC", 1), segments=["country"]) | {
        "timezone": "Europe/Berlin"
    }
    report = place.alike(plan, logs(), reveal=True)
    results = [row for row in report.to_dict()["results"] if row["variant"] == "B"]
    rows = {(row["metric"], row["segment"] and row["segment"]["value"]): row for row in results}
    raw, units = {name: row["raw"] for (name, segment), row in rows.items() if segment is None}, SIZE + 1

    assert report.to_dict()["units"] == {"A": units, "B": units, "C": 0}
    assert finding(report, "srm").status == "block"
    assert all(row.estimate is None for row in report.results if row.variant == "C")
    assert finding(report, "multiple_variants").count == 1
    assert finding(report, "bad_rows").count == 5
    sums = {name: raw[name]["control"] * units for name in (QUOTED, "early", "offset", "odd", "rare")}
    assert sums == pytest.approx({QUOTED: 30, "early": 5, "offset": 3, "odd": 2, "rare": 80})
    segments = {segment: row["units"]["control"] for (name, segment), row in rows.items() if name == QUOTED and segment}
    assert segments == {"Côte d'Ivoire": SIZE / 2, "(missing)": SIZE / 2, "Peru": 1}
    assert rows[QUOTED, "(missing)"]["raw"]["control"] == pytest.approx(30 / 250)
    assert (raw["week"]["control"], rows["week", None]["units"]["pending"]) == (pytest.approx(4 / SIZE), 2)
    assert raw["per_order"]["control"] == pytest.approx(8)
    assert rows["never", None]["estimate"] is None
    assert rows["never", None]["unavailable"]
    assert raw["loss"]["difference"] == pytest.approx(2 * SIZE / units)
    for name in ("loss", "new"):
        estimate = rows[name, None]["estimate"]
        assert estimate["lift"] is None
        assert estimate["difference"] == pytest.approx(raw[name]["difference"])  # no history adjusts it


@EVERYWHERE
def test_faults_of_arithmetic_and_of_id_types(place):
    ids = [1, 2, 3, 4, 5, 6, 7]
    seen = pa.table({"user_id": ids, "variant": list("AAAABBB"), "timestamp": [at(1)] * 7})
    amounts = {
        "clicks": {1: 1, 3: 8, 4: 1, 5: 1, 6: 1, 7: 1},
        "views": {1: 1, 2: 1, 3: 8, 4: 10, 5: 2, 6: 2, 7: 2},
        "sparse": {5: 6},
        "large": {1: 10**9, 2: 10**9, 3: 10**9, 4: 10**9, 5: 10**9 + 1, 6: 10**9 + 2, 7: 10**9 + 3},
    }
    rows = [
        (str(user), at(2), name, Decimal(amount)) for name, each in amounts.items() for user, amount in each.items()
    ]
    rows += [(spelt, at(2), "sparse", Decimal(99)) for spelt in ("guest", "007", "7.0")]
    metrics = {name: total(name) for name in amounts}
    metrics["rate"] = {"kind": "ratio", "numerator": "clicks", "denominator": "views"}
    metrics["squares"] = total("sparse", value="size * size")
    happened = table("user_id timestamp event amount", rows)
    happened = happened.append_column("size", pa.array([50_000] * len(rows), pa.int32()))
    report = place.alike(spec(metrics), {"exposures": seen, "events": happened}, reveal=True)
    raw = {row.metric: row.raw for row in report.results}

    assert "'007'" in finding(report, "unmatched_ids").message
    assert (raw["sparse"].treatment, raw["sparse"].se ** 2 * 3) == pytest.approx((2, 12))
    assert raw["large"].se ** 2 * 3 == pytest.approx(1)
    assert raw["squares"].treatment * 3 == pytest.approx(50_000**2)
    assert (raw["rate"].control, raw["rate"].se) == pytest.approx((0.5, 0.329), abs=5e-4)


@on("analyst", slowly=["reader", "spark"])
def test_changed_weights_and_an_event_that_arrives_late(place):
    cells = [("A", 0, 180, 900), ("B", 0, 22, 100), ("A", 7, 10, 500), ("B", 7, 15, 500)]
    seen = [(f"{arm}{day}-{n}", arm, at(1, days=day)) for arm, day, _, size in cells for n in range(size)]
    bought = [(f"{arm}{day}-{n}", at(2, days=day)) for arm, day, buyers, _ in cells for n in range(buyers)]
    phases = [{"start": at(days=7), "weights": {"A": 50, "B": 50}}]
    plan = spec({"bought": {"kind": "conversion"}}, variants={"A": 90, "B": 10}, phases=phases)
    before, after = (
        place.alike(
            plan, {"exposures": table("user_id variant timestamp", seen), "events": table("user_id timestamp", rows)}
        )
        for rows in (bought[:-1], bought)
    )
    assert finding(after, "srm").status == "pass"
    assert 0 < before.result("bought").raw.difference < after.result("bought").raw.difference < 0.02


@on("analyst", slowly=["reader", "spark"])
def test_ids_that_match_nothing(place):
    seen = pa.table({"user_id": range(40), "variant": ["A", "B"] * 20, "timestamp": [at(1)] * 40})
    happened = pa.table({"user_id": [f"{n}.0" for n in range(7, 10)], "timestamp": [at(2)] * 3})
    report = place.alike(spec({"visits": {"kind": "count"}}), {"exposures": seen, "events": happened})
    assert finding(report, "unmatched_ids").status == "block"
    assert all(spelt in finding(report, "unmatched_ids").message for spelt in ("'7.0'", "'7'"))
