"""What spreadsheets, APIs and data frames add to an export."""

import json
from contextlib import closing

import pandas as pd
import polars as pl
import pytest

import twyman
from engines.reading import INSTANT, NUMBER, TEXT, holds, read, read_cells, refusal, saved
from engines.test_workbook import workbook
from twyman.analysis.edges import read_graph
from twyman.engines import open_engine
from twyman.spec.location import Location

ROWS = [{"id": "u1", "y": 1.5}, {"id": "u2", "y": None}]
FIELDS = {"id": TEXT, "y": NUMBER}


def as_csv(folder, rows):
    return saved(folder / "t.csv", "".join(",".join(map(str, row)) + "\n" for row in rows))


def as_sheet(folder, rows):
    return workbook(folder, data=rows)


@pytest.mark.parametrize("save", [as_csv, as_sheet])
@pytest.mark.parametrize(
    ("prefix", "subtotal"),
    [
        ("", ["", "control Total", 9]),
        ("", ["Total control", "control", 9]),
        ("u", ["Subtotal", "control", 9]),
        ("u", ["North total", "", 9]),
    ],
)
def test_a_subtotal_far_from_either_end_is_refused(tmp_path, save, prefix, subtotal):
    rows = [[f"{prefix}{n}", "control", 1] for n in range(500)]
    message = refusal(save(tmp_path, [["id", "arm", "y"], *rows[:300], subtotal, *rows[300:]]), FIELDS)
    assert " 302: the row that starts with" in message and "looks like a total" in message


@pytest.mark.parametrize("save", [as_csv, as_sheet])
@pytest.mark.parametrize("name", ["Total Wine", "order total"])
def test_a_name_with_the_word_total_is_data(tmp_path, save, name):
    rows = [[f"shop {n}", 1] for n in range(20)]
    assert (name, 9) in read(save(tmp_path, [["id", "y"], *rows[:10], [name, 9], *rows[10:]]), FIELDS)


def test_a_value_named_total_and_mixed_line_ends_are_both_survived(tmp_path):
    path = saved(tmp_path / "t.csv", "id,y\n" + "view,1\ntotal,2\n" * 3000 + "view,1\r\nview,1\r" * 9)
    assert len(read(path, FIELDS)) == 6018


def test_a_footer_in_a_later_file_is_refused(tmp_path):
    rows = "id,y\n" + "".join(f"u{n},1\n" for n in range(40))
    saved(tmp_path / "logs" / "a.csv", rows)
    saved(tmp_path / "logs" / "b.csv", rows + "Exported by Kim,\n" + ",\n" * 20)
    assert "b.csv, line 42" in refusal(tmp_path / "logs")


@pytest.mark.parametrize("save", [as_csv, as_sheet])
def test_a_table_without_a_header_is_refused(tmp_path, save):
    assert " 1 holds values, not names" in refusal(save(tmp_path, [[n, "AB"[n % 2], n + 5] for n in range(9)]))


def test_names_under_a_row_of_groups(tmp_path):
    rows = [["Who", "Who", "Outcome"], ["id", "arm", "y"], ["u1", "A", 1], ["u2", "B", 2]]
    assert read(as_csv(tmp_path, rows), FIELDS) == [("u1", 1), ("u2", 2)]


@pytest.mark.parametrize(
    ("cells", "values"),
    [
        ([" $-   ", " $1,200.50 "], [0, 1200.5]),
        ([" -   € ", "1.200,50 €"], [0, 1200.5]),
        (["WAHR", "FALSCH", "Vrai"], [1, 0, 1]),
        (["0:01:30", "26:00:00.5"], [90, 93_600.5]),
        (["2,5"] * 300 + ["1.234"], [2.5] * 300 + [1234]),
    ],
)
def test_numbers_as_a_spreadsheet_shows_them(tmp_path, cells, values):
    assert read_cells(tmp_path, cells, NUMBER, ";") == values


@pytest.mark.parametrize("reading", [TEXT, INSTANT])
def test_ids_and_times_that_a_spreadsheet_rounded_are_refused(tmp_path, reading):
    path = saved(tmp_path / "t.csv", "id,x\nu1,1.77245E+12\nu2,1.77245E+12\n")
    assert "line 2, column 'x': '1.77245E+12' has lost its last digits" in refusal(path, {"x": reading})
    assert read(path, {"x": NUMBER}) == [(1.77245e12,)] * 2


@pytest.mark.parametrize(
    "text",
    [
        json.dumps({"data": ROWS}),
        json.dumps({"count": 2, "errors": [{"code": 1}], "response": {"results": ROWS}}, indent=2),
        json.dumps({"users": ROWS, "errors": []}, indent=0),
        *(pd.DataFrame(ROWS).to_json(orient=orient) for orient in ("columns", "split", "table")),
    ],
)
def test_rows_inside_an_object(tmp_path, text):
    assert read(saved(tmp_path / "t.json", text), FIELDS) == [("u1", 1.5), ("u2", None)]


def test_a_bad_cell_inside_an_object_is_named(tmp_path):
    path = saved(tmp_path / "t.json", json.dumps({"data": [*ROWS, {"y": "oops"}]}))
    assert "t.json, row 3" in refusal(path, FIELDS)


def test_a_row_with_a_list_of_its_own_stays_a_row(tmp_path):
    order = json.dumps({"id": "order", "y": 3, "items": ROWS})
    for name in ("a.json", "b.json"):
        saved(tmp_path / "logs" / name, order)
    assert read(tmp_path / "logs", FIELDS) == [("order", 3)] * 2
    assert read(saved(tmp_path / "t.jsonl", order), FIELDS) == [("order", 3)]


def test_a_lazy_frame_computes_only_the_columns_that_are_read():
    frame = pl.LazyFrame({"id": ["a", "b"], "^y.*$": [1, 2], "props": [{"z": 3}, {"z": 4}]})
    frame = frame.with_columns(fails=pl.col("id").cast(pl.Int64))
    assert holds(frame) == {"id": "TEXT", "^y.*$": "INTEGER", "props.z": "INTEGER", "fails": "INTEGER"}
    assert read(frame, {"props.z": NUMBER, "id": TEXT}) == [(3, "a"), (4, "b")]


@pytest.mark.parametrize(
    "text",
    [
        '"11","12"\n"12","13"\n"13","11"\n',
        "sep=;\n11;12\n12;13\n;\n13;11\n",
        "Friends\n\n11,12\n12,13\n13,11\n",
        "# Exported in March\nuser_id,friend_id\n11,12\n12,13\n13,11\n",
        "user_id friend_id\n11 12\n12 13\n13 11\n",
        "user_id,friend_id\n11,12.0\n12,13.0\n13,11.0\n",
        ",user_id,friend_id\n0,11,12\n1,12,13\n2,13,11\n",
    ],
)
def test_edges_as_people_save_them(tmp_path, text):
    with closing(open_engine()) as engine:
        graph = read_graph(engine, Location("t.csv", str(saved(tmp_path / "t.csv", text))))
    assert (sorted(graph.ids.to_pylist()), graph.edges) == (["11", "12", "13"], 3)


@pytest.mark.parametrize(("first", "problem"), [(",12", "needs two ids"), ("1.2E+15,12", "lost its last digits")])
def test_a_bad_first_edge_is_no_title(tmp_path, first, problem):
    path = saved(tmp_path / "t.csv", f"{first}\n12,13\n13,11\n")
    with closing(open_engine()) as engine, pytest.raises(twyman.InputError, match=f"line 1: .*{problem}"):
        read_graph(engine, Location("t.csv", str(path)))


@pytest.fixture(scope="module")
def report(tmp_path_factory):
    folder = tmp_path_factory.mktemp("logs")
    exposures = "".join(f"u{n},{'ab'[n % 2]},2026-03-02 09:00\n" for n in range(40))
    events = "".join(f"u{n},{['purchase', 'step_3', 'view'][n % 3]},2026-03-03 10:00\n" for n in range(30))
    saved(folder / "exposures.csv", "user_id,variant,timestamp\n" + exposures)
    saved(folder / "events.csv", "user_id,event,timestamp\n" + events)
    spec = """
        exposures: {path: exposures.csv}
        sources: {events: {path: events.csv}}
        metrics: {acts: {kind: count, where: "event IN ('view', 'views', 'purchased', 'step_4', 'refund')"}}
        experiments: {test: {variants: {a: 50, b: 50}, control: a, start: 2026-03-02, oec: [acts]}}
    """
    return twyman.analyze(saved(folder / "twyman.yaml", spec))


def test_only_a_value_with_a_near_spelling_gets_a_note(report):
    assert [note for note in report.to_dict()["notes"] if "A filter names" in note] == [
        "A filter names 'purchased', which no event in events.csv has. Did you mean 'purchase' (10 events)?"
    ]
