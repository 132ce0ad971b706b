import math
import random

import pytest

from engines.reading import BOOLEAN, NUMBER, TEXT, attached, column_file, holds, read, read_cells, refusal, saved
from twyman.query.relation import Field

WITH_POINT = {
    " 7 ": 7, "1e3": 1000, "-2.5E-1": -0.25, ".5": 0.5, "+3": 3, "1,234.5": 1234.5, "1,234": 1234, "12,34,567": 1234567,
    "1 234.5": 1234.5, "1'234.50": 1234.5, "$5": 5, "-$5.25": -5.25, "$-5": -5, "US$ 1,000": 1000, "5 USD": 5,
    "($12.50)": -12.5, "(12.50)": -12.5, "−4": -4, "4.5-": -4.5, "12%": 0.12, "-50 %": -0.5, "\u00a09\u00a0": 9,
    "TRUE": 1, "no": 0, "": None, "NA": None, "n/a": None, "null": None, "None": None, "-": None, "#N/A": None,
    "\\N": None, "#DIV/0!": None, "#NV": None,
}  # fmt: skip
WITH_COMMA = {"1,5": 1.5, "1.234": 1234, "1.234,5": 1234.5, "1\u202f234,5 €": 1234.5, "2,5E-1": 0.25, "12,5%": 0.125}


@pytest.mark.parametrize("cells", [WITH_POINT, WITH_COMMA])
def test_numbers_as_people_write_them(tmp_path, cells):
    assert read_cells(tmp_path, cells, NUMBER) == list(cells.values())


def test_each_spelling_looks_like_a_number(tmp_path):
    cells = [cell for cell, value in (WITH_POINT | WITH_COMMA).items() if value and cell != "TRUE"]
    path = saved(tmp_path / "t.tsv", "\t".join(f"c{n}" for n in range(len(cells))) + "\n" + "\t".join(cells))
    assert set(holds(path).values()) == {"NUMBER"}


def test_values_that_are_not_finite_stay(tmp_path):
    with attached(column_file(tmp_path, ["NaN", "inf", "-Infinity", "1,5"])) as (engine, relation):
        rows = relation.read({"x": Field("x", NUMBER)}).where("x is not null")
        assert sum(not math.isfinite(value) for value in engine.fetch(rows)["x"]) == 3


@pytest.mark.parametrize("cell", ["twelve", "1,2,3", "1.2.3", "12 apples", "########", "--5", "(5", "3-4", "0x10"])
def test_a_cell_that_is_no_number_is_refused_by_line(tmp_path, cell):
    message = refusal(column_file(tmp_path, ["1.5", "2", cell]), {"x": NUMBER})
    assert message.startswith(f"t.csv, line 4, column 'x': '{cell}' is not a number")


@pytest.mark.parametrize(
    ("cell", "delimiter", "point", "comma"), [("1,234", ",", 1234, 1.234), ("1.234", ";", 1.234, 1234)]
)
def test_an_ambiguous_column_asks_for_the_mark(tmp_path, cell, delimiter, point, comma):
    message = refusal(column_file(tmp_path, ["5", cell], delimiter), {"x": NUMBER})
    assert "line 3" in message and "--decimal" in message and "decimal:" in message
    assert read_cells(tmp_path, [cell], NUMBER, delimiter, decimal=".") == [point]
    assert read_cells(tmp_path, [cell], NUMBER, delimiter, decimal=",") == [comma]


def test_three_decimals_are_plain_among_commas(tmp_path):
    assert read_cells(tmp_path, ["1.234", "5"], NUMBER) == [1.234, 5]


@pytest.mark.parametrize("delimiter", [",", "\t"])
@pytest.mark.parametrize(("small", "large"), [("950", "1.234"), ("950 ", "1.234 "), ("0 €", "1.234 €")])
def test_a_point_beside_hundreds_or_money_may_part_thousands(tmp_path, delimiter, small, large):
    cells = [small] * 300 + [large]
    message = refusal(column_file(tmp_path, cells, delimiter), {"x": NUMBER})
    assert "line 302" in message and "--decimal" in message
    assert read_cells(tmp_path, cells, NUMBER, delimiter, decimal=",")[-1] == 1234
    assert read_cells(tmp_path, [*cells, "2.5"], NUMBER, delimiter)[-2:] == [1.234, 2.5]


@pytest.mark.parametrize(
    "cell", ["1.234,50 kr.", "kr.1.234,50", "Fr. 1’234.50", "Rp1.234,50", "1 234,50 руб.", "￥1,234.5", "1 234,5 Ft"]
)
def test_the_currency_formats_of_other_locales(tmp_path, cell):
    assert read_cells(tmp_path, [cell], NUMBER) == [1234.5]
    assert holds(tmp_path / "t.csv")["x"] == "NUMBER"


@pytest.mark.parametrize("words", ["ИСТИНА ЛОЖЬ", "PRAWDA FAŁSZ", "DOĞRU YANLIŞ", "TOSI EPÄTOSI", "SANT FALSKT"])
def test_the_truth_values_of_other_locales(tmp_path, words):
    assert read_cells(tmp_path, words.split(), NUMBER) == [1, 0]
    assert read_cells(tmp_path, words.split(), BOOLEAN) == [True, False]
    assert holds(tmp_path / "t.csv")["x"] == "BOOLEAN"


def test_evidence_far_down_the_column_counts(tmp_path):
    assert set(read_cells(tmp_path, ["1.234"] * 5000 + ["0,5"], NUMBER, "\t")) == {1234, 0.5}


@pytest.mark.parametrize("delimiter", [";", "\t"])
def test_another_column_settles_the_mark(tmp_path, delimiter):
    path = saved(tmp_path / "t.csv", "x;y\n1.234;2,5\n".replace(";", delimiter))
    assert read(path, {"x": NUMBER}) == [(1234,)]


def test_two_conventions_in_a_column_are_refused(tmp_path):
    assert "line 4" in refusal(column_file(tmp_path, ["1.5", "2.5", "3,5"]), {"x": NUMBER})


@pytest.mark.parametrize(("usual", "other"), [("$1", "€3"), ("USD 1", "JPY 3"), ("$1", "R$3"), ("1 €", "3 kr")])
def test_two_currencies_in_a_column_are_refused(tmp_path, usual, other):
    assert "line 4" in refusal(column_file(tmp_path, [usual, usual, other]), {"x": NUMBER})


def test_text_stays_as_written(tmp_path):
    assert read_cells(tmp_path, ["007", "7.0", "NA", " é\u00a0", " "], TEXT) == ["007", "7.0", "NA", "é", None]


def test_truth_values(tmp_path):
    cells = {"TRUE": True, " yes": True, "1": True, "1.0": True, "F": False, "0": False, "NA": None}
    assert read_cells(tmp_path, cells, BOOLEAN) == list(cells.values())
    assert "line 3" in refusal(column_file(tmp_path, ["1", "2"]), {"x": BOOLEAN})


@pytest.mark.parametrize(
    ("cells", "expected"),
    [
        (["1", "2", "oops"], "NUMBER"),
        (["NA", "NA", "2"], "NUMBER"),
        (["a", "b", "3"], "TEXT"),
        (["SKU1", "A2"], "TEXT"),
        (["F", "F", "M"], "TEXT"),
        (["Y", "N"], "BOOLEAN"),
        (["true", "False"], "BOOLEAN"),
        (["2026-03-02", "3 March 2026"], "TIME"),
        ([""] * 3000 + ["4.5"], "NUMBER"),
        ([""] * 3000, "TEXT"),
    ],
)
def test_a_column_holds_what_most_of_its_cells_do(tmp_path, cells, expected):
    assert holds(column_file(tmp_path, cells))["x"] == expected


@pytest.mark.parametrize("seed", range(8))
def test_formatted_amounts_read_back(tmp_path, seed):
    draw = random.Random(seed)
    mark, group = draw.choice([(".", ","), (",", "."), (",", "\u00a0"), (".", "'"), (",", "")])
    positive, negative = draw.choice([("{}", "-{}"), ("${}", "(${})"), ("{} €", "−{} €"), ("CHF {}", "CHF -{}")])
    amounts = [draw.randint(-(10**digits), 10**digits) / 100 for digits in draw.choices(range(1, 12), k=300)]
    digits = [f"{abs(amount):,.2f}".translate({ord("."): mark, ord(","): group}) for amount in amounts]
    cells = [(negative if amount < 0 else positive).format(text) for amount, text in zip(amounts, digits, strict=True)]
    assert read_cells(tmp_path, cells, NUMBER, draw.choice(",;\t")) == amounts
