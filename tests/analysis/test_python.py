"""`twyman.analyze` and its report, as Python sees them."""

import json

import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import twyman
from analysis import shop
from analysis.support import SPEND, at, bell, crowd, events, exposures, spec, table

FRAMES = {
    "arrow": pa.Table.from_pandas,
    "polars": pl.from_pandas,
    "lazy polars": lambda rows: pl.from_pandas(rows).lazy(),
    "nullable pandas": lambda rows: rows.convert_dtypes(),
    "categorical pandas": lambda rows: rows.astype(dict.fromkeys(rows.select_dtypes("str"), "category")),
}
OPTIONS = {"oec": "spend", "metrics": ["paid", "rating"], "segments": "device", "covariates": "age", "empty": "skip"}


def figures(report):
    return [figure for row in report.results for figure in (row.raw.control, row.raw.se, row.estimate.se)]


@pytest.fixture(scope="module")
def rows():
    return shop.rows(1, 1500, groups=1500, weights={"A": 1, "B": 1})


@pytest.fixture(scope="module")
def report(rows):
    return twyman.analyze(rows, **OPTIONS)


@pytest.mark.parametrize("kind", FRAMES)
def test_every_kind_of_frame_gives_the_same_table(rows, report, kind):
    assert figures(twyman.analyze(FRAMES[kind](rows), **OPTIONS)) == pytest.approx(figures(report))


@pytest.mark.parametrize("kind", FRAMES)
def test_every_kind_of_frame_gives_the_same_logs(kind):
    frames = {"exposures": exposures(*crowd(4)), "events": events(("a0", at(1), 6.0), ("b0", at(-1), 2.0))}
    report = twyman.analyze(spec(SPEND), frames={name: FRAMES[kind](frame) for name, frame in frames.items()})
    assert report.result("spend").raw.difference == -1.5


def test_a_frame_is_left_as_it_was(rows):
    given = rows.copy()
    twyman.analyze(given, **OPTIONS)
    pd.testing.assert_frame_equal(given, rows)


def test_plain_columns_are_inferred_and_each_choice_is_told():
    rows = table(new={"spend": bell(40, 6), "errors": 1}, control={"spend": bell(40, 5), "errors": 2})
    report = twyman.analyze(rows.assign(user_id=range(80), note="hello"))
    assert report.control == "control"
    assert [(each.name, each.goal) for each in report.metrics] == [("spend", "increase"), ("errors", "decrease")]
    for flag in ("--variant", "--unit", "--control", "--weights", "--goals", "--oec"):
        assert any(flag in choice for choice in report.choices)


def test_the_document_is_plain_data_and_the_json_is_the_same(report):
    document = report.to_dict()
    assert json.loads(report.to_json(), parse_constant=pytest.fail) == document
    assert (document["schema"], document["control"], document["units"]) == (1, "A", report.units)
    assert document["results"][0]["estimate"]["interval"] == list(report.result("spend").estimate.interval)
    assert document["results"][1]["segment"] == {"name": "device", "value": "phone"}


def test_each_view_holds_the_results(report):
    assert report.to_arrow()["metric"].to_pylist() == [row.metric for row in report.results]
    for view in (repr(report), report.to_text(), report.to_html(), report._repr_html_()):
        assert report.verdicts["B"].verdict in view.lower()
        assert "rating" in view


def test_a_report_can_be_saved(report, tmp_path):
    report.write_html(tmp_path / "report.html")
    report.write_results(tmp_path / "results.parquet")
    assert (tmp_path / "report.html").read_text(encoding="utf-8") == report.to_html()
    assert pq.read_table(tmp_path / "results.parquet").equals(report.to_arrow())


def test_queries_are_kept_and_progress_is_told_on_request(rows, report):
    steps = []
    assert twyman.analyze(rows, sql=True, progress=steps.append, **OPTIONS).sql
    assert steps
    assert report.sql == ()


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        (("spent",), "Did you mean 'spend'"),
        (("spend", "A"), "Name a treatment"),
        (("spend", "B", ("device", "fridge")), "no result for the segment"),
        (("spend", "B", ("devise", "phone")), "Did you mean 'device'"),
        (("spend", "B", "device"), "a name and a value"),
    ],
)
def test_asking_for_a_result_that_is_not_there(report, arguments, words):
    with pytest.raises(twyman.InputError, match=words):
        report.result(*arguments)


def test_a_frames_own_values_name_options_and_results():
    units = range(400)
    frame = pd.DataFrame(
        {"arm": [n % 2 for n in units], "new": [n < 100 for n in units], "Spend": units, "cost": units}
    )
    report = twyman.analyze(frame, oec=frame.columns[2:], control=frame.arm.min(), segments="new")
    assert report.result("spend", 1, ("New", True)).raw.control == pytest.approx(49)


def test_a_dict_of_columns_is_not_taken_for_a_bad_spec():
    with pytest.raises(twyman.InputError, match="DataFrame"):
        twyman.analyze({"variant": ["A", "B"], "spend": [1, 2]}, oec="spend")


def test_a_blocked_report_says_why_it_has_no_result(rows):
    with pytest.raises(twyman.InputError, match="reveal=True"):
        twyman.analyze(rows, oec="spend", weights="A=9,B=1").result("spend")


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({"oec": "spent"}, "--oec.*Did you mean 'spend'"),
        ({"control": "Z"}, "--control: there is no variant 'Z'"),
        ({"variant": "plan"}, "Name it with --control"),
        ({"variant": "group"}, "over 100 values"),
        ({"oec": "spend", "covariates": "spend"}, "also a metric"),
        ({"variant": "variant", "segments": "variant"}, "also the variant"),
        ({"weights": "A=1"}, "needs 2 to 100 variants"),
        ({"weights": "A=1,B=0"}, "above zero"),
        ({"weights": "90,10"}, "as in A=90,B=10"),
        ({"alpha": 0.7}, "--alpha"),
        ({"goals": "spent=decrease"}, "--goals.*Did you mean 'spend'"),
        ({"as_of": "2026-03-04"}, "go with a spec"),
    ],
)
def test_bad_options_name_the_cure(rows, options, words):
    with pytest.raises(twyman.InputError, match=words):
        twyman.analyze(rows, **options)


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({"oec": "spend"}, "--oec is for a table"),
        ({"experiment": "trail"}, "Did you mean 'trial'"),
        ({"as_of": "soon"}, "--as-of"),
        ({"as_of": "2026-03-01"}, "no usable exposure"),
        ({"frames": {"event": None}}, "Did you mean 'events'"),
    ],
)
def test_bad_options_for_a_spec_name_the_cure(options, words):
    frames = {"exposures": exposures(*crowd(4)), "events": events(("a0", at(1), 6.0))}
    with pytest.raises(twyman.InputError, match=words):
        twyman.analyze(spec(SPEND), **{"frames": frames} | options)


def test_a_misspelt_keyword_is_a_type_error(rows):
    with pytest.raises(TypeError, match="Did you mean 'segments'"):
        twyman.analyze(rows, segment="device")
