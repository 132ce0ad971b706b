"""A factor's levels, as people and spreadsheets write them."""

import pytest

import twyman
from twyman.api.designs.factors import factorial
from twyman.errors import InputError


def analysed(tmp_path, levels, *, mark=".", **options):
    """Two runs of each level. The results have this decimal mark, or none."""
    rows = [f"{level};{n + run}{mark and mark + '5'}" for n, level in enumerate(levels) for run in (1, 3)]
    (path := tmp_path / "runs.csv").write_text("\n".join(["size;y", *rows]), encoding="utf-8")
    return twyman.analyze(path, factors="size", oec="y", **options)


@pytest.mark.parametrize(
    ("written", "mark", "levels"),
    [
        (["10", "9,5", "1.200,5"], ",", ("9.5", "10", "1200.5")),
        (["10", "9.5", "1,200.5"], ".", ("9.5", "10", "1200.5")),
        (["500", "1.000", "1.500"], ",", ("500", "1000", "1500")),
        (["500", "1,000", "1,500"], ".", ("500", "1000", "1500")),
        (["2", "1,250", "1,500"], ",", ("1.25", "1.5", "2")),
        (["10%", "5%", "20%"], ".", ("5%", "10%", "20%")),
        (["$5", "€5"], ".", ("$5", "€5")),
    ],
)
def test_numbers_are_read_as_the_rest_of_the_file_is(tmp_path, written, mark, levels):
    assert analysed(tmp_path, written, mark=mark).factorial.levels == (levels,)


def test_an_ambiguous_level_asks_for_the_decimal_mark(tmp_path):
    with pytest.raises(InputError, match="--decimal"):
        analysed(tmp_path, ["500", "1.000"], mark="")
    assert analysed(tmp_path, ["500", "1.000"], mark="", decimal=",").factorial.levels == (("500", "1000"),)


def test_a_surface_takes_prices(tmp_path):
    [span] = analysed(tmp_path, ["9,50 €", "10,00 €", "12,00 €"], mark=",", surface=True).surface.spans
    assert (span.low, span.high) == (9.5, 12)


def test_spellings_that_were_merged_are_named(tmp_path):
    report = analysed(tmp_path, ["blue", "blue", "BLUE", "green"])
    assert report.factorial.levels == (("blue", "green"),)
    assert "In size, 'blue' and 'BLUE' are one level." in report.choices


def test_a_design_does_not_cut_a_number_at_its_comma():
    with pytest.raises(InputError, match="would cut a number in two"):
        factorial(["size=1,000,2,500"])
    assert list(factorial(["code=007,008"]).experiment["variants"]) == ["code=007", "code=008"]
