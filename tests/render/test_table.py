import csv
import re
import subprocess
import sys
from dataclasses import fields
from pathlib import Path

import pytest
from pyarrow import ipc, parquet

from render import cards
from twyman.errors import InputError
from twyman.render.table import to_arrow, write_results
from twyman.scorecard import Estimate, Outlook, Raw, Scorecard


def test_one_flat_row_a_result():
    card = cards.healthy()
    rows = to_arrow(card).to_pylist()
    assert len(rows) == len(card.results)
    total, segment, unavailable = rows[0], rows[1], rows[4]
    assert (total["metric"], total["segment_name"], total["verdict"]) == ("revenue", None, "ship")
    assert (total["control"], total["raw_control"], total["capped_treatment"]) == (2.0, 2.25, 15)
    assert (total["lift_low"], total["lift_high"]) == card.results[0].estimate.lift_interval
    assert (segment["segment_name"], segment["segment_value"]) == ("country", "US")
    assert (unavailable["lift"], unavailable["unavailable"]) == (None, "Too few units have a value.")


def test_every_figure_has_a_column():
    split = {"interval": "interval_low", "lift_interval": "lift_low", "capped": "capped_control"}
    split["outlook"] = "expected_low"
    expected = {split.get(field.name, field.name) for field in fields(Estimate)}
    expected |= {field.name for field in fields(Outlook)} - {"interval"}
    expected |= {f"raw_{field.name}" for field in fields(Raw)}
    assert expected <= set(to_arrow(cards.healthy()).column_names)


def test_a_blocked_table_is_empty_with_the_same_schema():
    table = to_arrow(cards.blocked())
    assert table.num_rows == 0
    assert table.schema == to_arrow(cards.healthy()).schema


def test_revealed_rows_stay_marked_invalid():
    assert set(to_arrow(cards.revealed())["verdict"].to_pylist()) == {"invalid"}


@pytest.mark.parametrize("name", ["r.parquet", "r.arrow", "R.FEATHER"])
def test_files_hold_the_table_unchanged(tmp_path, name):
    card = cards.named("=1+1")
    write_results(card, tmp_path / name)
    written = parquet.read_table(tmp_path / name) if "parquet" in name else ipc.open_file(tmp_path / name).read_all()
    assert written.equals(to_arrow(card))


def csv_rows(card, folder):
    write_results(card, folder / "r.csv")
    with (folder / "r.csv").open(newline="", encoding="utf-8") as file:
        return list(csv.DictReader(file))


@pytest.mark.parametrize("formula", ["=1+1", "+A1", "-2+3", "@SUM(A1)", "\t=1", "\r=1", "  =1"])
def test_a_formula_stays_text_in_csv(tmp_path, formula):
    row = csv_rows(cards.named(formula), tmp_path)[1]
    assert row["segment_value"] == row["experiment"] == f"'{formula}"


@pytest.mark.parametrize("text", ["-5", "a=b", 'é, "x"\ny'])
def test_other_text_is_untouched_in_csv(tmp_path, text):
    assert csv_rows(cards.named(text), tmp_path)[1]["segment_value"] == text


def test_negative_figures_stay_numbers_in_csv(tmp_path):
    assert csv_rows(cards.awkward(), tmp_path)[1]["control"] == "-8"


@pytest.mark.parametrize(("name", "message"), [("r.xlsx", r"r\.xlsx.*\.parquet"), ("no/r.csv", "cannot be written")])
def test_a_bad_path_is_refused(tmp_path, name, message):
    with pytest.raises(InputError, match=message):
        write_results(cards.healthy(), tmp_path / name)
    assert not list(tmp_path.iterdir())


def test_checking_a_name_loads_no_heavy_library():
    code = "import sys, twyman.render.table; print({'pyarrow', 'rich', 'jinja2'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "set()"


def test_the_manual_names_every_column_and_field():
    manual = (Path(__file__).parents[2] / "docs/reports.md").read_text(encoding="utf-8")
    names = {*to_arrow(cards.blocked()).column_names, *(field.name for field in fields(Scorecard))} - {"sql"}
    assert names <= set(re.findall(r"`(\w+)`", manual))
