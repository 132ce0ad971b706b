"""Who is counted, and which of their events: the places where analyses of logs usually go wrong."""

import json
import os
import subprocess
import sys
from datetime import timedelta

import pandas as pd
import pytest

import twyman
from analysis.support import END, SPEND, START, analyze_logs, at, crowd, events, exposures, finding, spec

PAIR = [("ann", "A", at(10)), ("bob", "B", at(10))]
EVERY_KIND = SPEND | {
    "orders": {"kind": "count"},
    "bought": {"kind": "conversion"},
    "prices": {"kind": "distinct", "value": "amount"},
    "typical": {"kind": "mean", "value": "amount"},
    "high": {"kind": "quantile", "value": "amount", "q": 0.9},
    "per_order": {"kind": "ratio", "numerator": "spend", "denominator": "orders"},
    "own_per_order": {"kind": "ratio", "numerator": "spend", "denominator": "orders", "average": "units"},
    "worth": {"kind": "composite", "weights": {"spend": 2, "orders": -5}},
}


def saved_logs(folder, seen, happened, metrics=SPEND, timezone="UTC", **plan):
    """Writes the rows of two CSV files, and gives their spec."""
    (folder / "seen.csv").write_text("\n".join(["user_id,variant,timestamp", *seen]))
    (folder / "happened.csv").write_text("\n".join(["user_id,timestamp,amount", *happened]))
    document = spec(metrics, sources={"events": {"path": str(folder / "happened.csv")}}, **plan)
    return document | {"exposures": {"path": str(folder / "seen.csv")}, "timezone": timezone}


def test_a_second_exposure_does_not_double_an_order():
    report = analyze_logs(exposures(*PAIR, ("ann", "A", at(11))), events(("ann", at(12), 30)))
    assert report.units == {"A": 1, "B": 1}
    assert report.result("spend").raw.control == 30


@pytest.mark.parametrize("segments", [[], ["device"]])
def test_a_unit_in_two_variants_is_left_out_and_counted(segments):
    seen = exposures(*crowd(10), ("both", "A", at(1)), ("both", "B", at(2))).assign(device=["pc"] * 21 + ["phone"])
    report = analyze_logs(seen, events(("both", at(3), 500), ("a0", at(3), 10)), segments=segments)
    assert report.units == {"A": 10, "B": 10}
    assert (finding(report, "multiple_variants").status, finding(report, "multiple_variants").count) == ("warn", 1)
    assert (report.result("spend").raw.control, report.result("spend").raw.treatment) == (1, 0)


def test_a_segment_is_fixed_at_first_exposure_and_segments_add_up():
    seen = exposures(
        ("ann", "A", at(5), "phone"),
        ("ann", "A", at(1), "desktop"),
        ("amy", "A", at(1), None),
        ("amy", "A", at(2), "phone"),
        ("bob", "B", at(1), "phone"),
        ("ben", "B", at(1), ""),
        extra=["device"],
    )
    report = analyze_logs(seen, events(("ann", at(6), 8)), segments=["device"])
    sizes = {row.segment and row.segment.value: (row.units.control, row.units.treatment) for row in report.results}
    assert sizes == {None: (2, 2), "desktop": (1, 0), "phone": (0, 1), "(missing)": (1, 1)}
    assert report.result("spend", segment=("device", "desktop")).raw.control == 8


def test_events_before_exposure_count_for_no_kind_of_metric():
    happened = events(*[(who, at(hour), amount) for who in ("ann", "bob") for hour, amount in [(9, 50), (11, 5)]])
    report = analyze_logs(exposures(*PAIR, ("amy", "A", at(10)), ("ben", "B", at(12))), happened, EVERY_KIND)
    halves = {"spend": 2.5, "worth": 2.5, "orders": 0.5, "bought": 0.5, "prices": 0.5}
    assert {row.metric: row.raw.control for row in report.results} == dict.fromkeys(EVERY_KIND, 5) | halves
    assert report.inputs[1].left_out == {"before the unit's first exposure": 2}


def test_a_window_holds_its_start_and_not_its_end():
    tick, opens, closes = timedelta(microseconds=1), at(10, days=1), at(10, days=3)
    times = [at(10) - tick, at(10), opens - tick, opens, closes - tick, closes, END - tick, END]
    metrics = SPEND | {"inside": SPEND["spend"] | {"delay": "1d", "window": "2d"}}
    report = analyze_logs(exposures(*PAIR), events(*[("ann", time, 10**n) for n, time in enumerate(times)]), metrics)
    assert [row.raw.control for row in report.results] == [1_111_110, 11_000]


def test_units_without_events_are_zeros():
    result = analyze_logs(exposures(*crowd(3)), events(("a0", at(1), 6))).result("spend")
    assert (result.units.control, result.raw.control) == (3, 2)
    assert 3 * result.raw.se**2 == pytest.approx(12)


def test_a_stored_integer_id_matches_only_its_own_spelling(tmp_path):
    rows = [f"{who},2026-03-03,{amount}" for who, amount in [("7", 1), ("007", 10), ("guest", 100)]]
    document = saved_logs(tmp_path, [], rows) | {"exposures": {"path": str(tmp_path / "seen.parquet")}}
    exposures((7, "A", START), (8, "B", START)).to_parquet(tmp_path / "seen.parquet")
    report = twyman.analyze(document)
    assert report.result("spend").raw.control == 1
    assert finding(report, "unmatched_ids").count == 2


@pytest.mark.parametrize(("ours", "theirs"), [("7", "7.0"), ("ab12", "AB12")])
def test_ids_that_are_spelt_differently_block_and_show_both(ours, theirs):
    report = analyze_logs(exposures((ours, "A", START), ("z", "B", START)), events((theirs, at(1), 1)))
    found = finding(report, "unmatched_ids")
    assert found.status == "block"
    assert f"'{ours}'" in found.message
    assert f"'{theirs}'" in found.message


@pytest.mark.parametrize("missing", [None, "", " ", "NULL", "undefined"])
def test_missing_ids_are_bad_rows_and_never_a_unit(missing):
    seen = exposures(*crowd(20), (missing, "A", START), (missing, "A", at(1)))
    happened = events(*[(f"a{n}", at(2), 1) for n in range(20)], (missing, at(2), 900))
    report = analyze_logs(seen, happened)
    assert report.units == {"A": 20, "B": 20}
    assert report.result("spend").raw.control == 1
    assert (finding(report, "bad_rows").status, finding(report, "bad_rows").count) == ("warn", 3)


def test_offsets_are_respected(tmp_path):
    seen = ["ann,A,2026-03-02T10:00:00+02:00", "bob,B,2026-03-02T08:00:00-02:00"]
    document = saved_logs(tmp_path, seen, ["ann,2026-03-02T09:00:00Z,4", "bob,2026-03-02T09:00:00Z,4"])
    raw = twyman.analyze(document).result("spend").raw
    assert (raw.control, raw.treatment) == (4, 0)


@pytest.mark.parametrize("machine_zone", ["Pacific/Auckland", "America/New_York"])
def test_a_window_is_elapsed_time_in_any_machine_zone(tmp_path, machine_zone):
    # New York's clocks go forward on 8 March, so 24 hours from noon on the 7th end at 13:00.
    seen = ["ann,A,2026-03-07 12:00:00", "bob,B,2026-03-07 12:00:00"]
    happened = ["ann,2026-03-08 12:30:00,1", "ann,2026-03-08 13:00:00,10", "bob,2026-03-07T16:59:00Z,100"]
    metrics = {"spend": SPEND["spend"] | {"window": "1d"}}
    document = saved_logs(tmp_path, seen, happened, metrics, "America/New_York")
    (tmp_path / "twyman.yaml").write_text(json.dumps(document, default=str))
    command = [sys.executable, "-m", "twyman", "analyze", "--json"]
    output = subprocess.check_output(command, cwd=tmp_path, env=os.environ | {"TZ": machine_zone})
    raw = json.loads(output)["results"][0]["raw"]
    assert (raw["control"], raw["treatment"]) == (1, 0)


def test_units_whose_window_is_open_are_pending_and_not_zeros():
    recent = [(f"new{n}", "AB"[n % 2], END - timedelta(minutes=1)) for n in range(10)]
    happened = events(("ann", at(11), 6), ("new0", END - timedelta(seconds=1), 90))
    metrics = {"spend": SPEND["spend"] | {"window": "7d"}}
    result = analyze_logs(exposures(*PAIR, *recent), happened, metrics).result("spend")
    assert (result.units.control, result.units.treatment, result.units.pending) == (1, 1, 10)
    assert result.raw.control == 6

    waiting = analyze_logs(exposures(*recent), happened, metrics).result("spend")
    assert waiting.raw.control is waiting.estimate is None
    assert "window" in waiting.unavailable


def test_a_late_event_is_in_the_next_analysis(tmp_path):
    document = spec(SPEND, sources={"events": {"path": str(tmp_path)}})
    prompt, late = events(("ann", at(12), 1)), events(("ann", at(11), 20))

    def spend(**frames):
        return twyman.analyze(document, frames={"exposures": exposures(*PAIR)} | frames).result("spend")

    prompt.to_parquet(tmp_path / "first.parquet")
    assert spend().raw.control == 1
    late.to_parquet(tmp_path / "second.parquet")
    assert spend().raw.control == 21
    assert spend() == spend(events=pd.concat([late, prompt]))


def test_a_repeated_event_id_counts_once_and_a_missing_one_repeats_nothing():
    rows = [("ann", at(11), 1, "e1"), ("ann", at(12), 1, "e1"), ("ann", at(11), 10, None), ("ann", at(11), 100, None)]
    frames = {"exposures": exposures(*PAIR), "events": events(*rows, extra=["key"])}
    report = twyman.analyze(spec(SPEND, sources={"events": {"id": "key"}}), frames=frames)
    assert report.result("spend").raw.control == 111
    assert report.inputs[1].left_out == {"a repeated event id": 1}


def test_as_of_cuts_off_exposures_and_events():
    happened = events(("ann", at(11), 1), ("ann", at(days=2), 10))
    report = analyze_logs(exposures(*PAIR, ("ann", "B", at(days=3))), happened, as_of="2026-03-04")
    assert (report.units, report.period.cutoff) == ({"A": 1, "B": 1}, at(days=2))
    assert report.result("spend").raw.control == 1


def test_other_experiments_in_the_log_are_not_other_variants():
    seen = exposures(*PAIR, ("ann", "B", at(1))).assign(experiment=["trial", "trial", "another"])
    report = analyze_logs(seen, events(("ann", at(2), 5), ("ann", at(11), 1)))
    assert report.result("spend").raw.control == 1
    assert report.inputs[0].left_out == {"another experiment": 1}


def test_quotes_in_names_and_values_are_ordinary():
    name, place = """it's "net"; --""", "Côte d'Ivoire"
    seen = exposures(("ann", "A", START, place), ("bob", "B's", START, place), extra=[name])
    happened = events(("ann", at(1), 3, place), ("ann", at(1), 4, "Peru"), extra=["the place"])
    metrics = {name: SPEND["spend"] | {"where": """"the place" = 'Côte d''Ivoire'"""}}
    report = analyze_logs(seen, happened, metrics, segments=[name], variants={"A": 1, "B's": 1})
    assert report.result(name, "B's", (name, place)).raw.control == 3
    as_table = twyman.analyze(pd.DataFrame({"variant": ["A", "B"], name: [3, 4]}), oec=[name])
    assert as_table.result(name).raw.difference == 1


def test_a_late_decimal_and_a_late_padded_id_are_read_as_written(tmp_path):
    rows = ["1,2026-03-03,0"] * 30_000 + ["007,2026-03-03,9.99"]
    seen = ["1,A,2026-03-02", "7,A,2026-03-02", "007,B,2026-03-02"]
    raw = twyman.analyze(saved_logs(tmp_path, seen, rows)).result("spend").raw
    assert (raw.control, raw.treatment) == (0, pytest.approx(9.99))


def test_a_late_change_of_width_names_its_line_and_a_late_quote_loses_nothing(tmp_path):
    rows, seen = ["ann,2026-03-03,1"] * 30_000, ["ann,A,2026-03-02", '"b,ob",B,2026-03-02']
    with pytest.raises(twyman.InputError, match=r"happened\.csv.*30,?002"):
        twyman.analyze(saved_logs(tmp_path, seen, [*rows, "ann,2026-03-03,1,2", *rows[:5]]))
    raw = twyman.analyze(saved_logs(tmp_path, seen, [*rows, '"b,ob",2026-03-03,2'])).result("spend").raw
    assert (raw.control, raw.treatment) == (30_000, 2)
