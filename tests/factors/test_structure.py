"""What cells can tell apart, and the designs that are made."""

import json
from itertools import product

import numpy as np
import pydoe
import pytest

from twyman.api.designs.factors import factorial, fractional, surface
from twyman.errors import InputError
from twyman.spec.load import from_mapping, load
from twyman.stats.factors.layout import Layout, ordered


def layout(matrix):
    return Layout.of("ABCDEFGHIJKL"[: len(matrix[0])], [[f"{each:g}" for each in row] for row in matrix])


def experiment(**keys):
    return from_mapping({"experiments": {"e": keys}}).project.experiments["e"]


@pytest.mark.parametrize(
    "levels", ["-1 2 10", "low Medium high", "- +", "off on", "false true", "s m l", "small large"]
)
def test_levels_run_from_low_to_high(levels):
    assert ordered(reversed(levels.split())) == tuple(levels.split())


def test_the_aliases_of_a_half_fraction():
    half = layout([row for row in product([-1, 1], repeat=4) if np.prod(row) == -1])
    named = {half.name(term): aliases for term, aliases in half.aliases.items()}
    assert half.resolution == 4 and len(half.terms) == 7
    assert (named[""], named["A"], named["A:B"]) == (("-A:B:C:D",), ("-B:C:D",), ("-C:D",)) and "C:D" not in named


def test_partly_aliased_interactions_are_no_terms():
    screening = layout(pydoe.pbdesign(11)[:, :6])
    assert screening.resolution == 3 and screening.factorial_flaw() is None
    assert [len(each) for each in screening.terms] == [1] * 6 and "part of B:C" in screening.aliases[(0,)]


def test_a_latin_square_has_only_main_effects():
    square = layout([(a, b, (a + b) % 3) for a, b in product(range(3), repeat=2)])
    assert square.resolution == 3 and square.terms == [(0,), (1,), (2,)]


@pytest.mark.parametrize(
    ("factors", "runs", "resolution"),
    [(3, 4, 3), (4, 8, 4), (5, 16, 5), (6, 32, 6), (7, 8, 3), (8, 64, 5), (9, 64, 4), (15, 32, 4)],
)
def test_fractions_reach_the_tabulated_resolution(factors, runs, resolution):
    made = fractional([f"f{n}" for n in range(factors)], runs=runs)
    plan = experiment(**made.experiment)
    assert (len(plan.variants), made.figures["resolution"]) == (runs, resolution)
    assert not any(plan.params[plan.control].values())


@pytest.mark.parametrize(
    ("factors", "options", "cells"),
    [(1, {}, 5), (2, {}, 9), (5, {}, 27), (3, {"box_behnken": True}, 13), (3, {"axial": "faced"}, 15)],
)
def test_a_surface_stays_within_its_ranges(factors, options, cells):
    plan = experiment(**surface([f"f{n}=10:50" for n in range(factors)], **options).experiment)
    values = [value for each in plan.params.values() for value in each.values()]
    assert (len(plan.variants), min(values), max(values)) == (cells, 10, 50)
    assert all(isinstance(each, int) for each in values) and set(plan.params[plan.control].values()) == {30}


def test_the_cost_of_splitting_follows_the_normal_formula():
    from scipy.stats import norm

    def cost(spread, alpha):
        return spread * ((norm.isf(alpha / 2) + norm.ppf(0.8)) / (norm.isf(0.025) + norm.ppf(0.8))) ** 2

    rows = factorial(["a", "b"], baseline=0.1, mde="5%", fixed=True).figures["power"]
    expected = [1, cost(1, 0.05 / 3), cost(4, 0.05 / 3), cost(2, 0.05 / 3)]
    assert [each["times_ab_test"] for each in rows] == pytest.approx(expected, rel=1e-3)
    assert rows[0]["units"] == pytest.approx(4 * 0.09 * (2.8016 / 0.005) ** 2, rel=1e-3)


def test_awkward_levels_survive_the_yaml(tmp_path):
    made = factorial({"text": ["on", "no: #1"], "mode": ["on", "007"], "size": [-1, 0.5]})
    made.write(tmp_path / "twyman.yaml")
    assert load(tmp_path / "twyman.yaml").project.experiments["factorial"].params == made.experiment["params"]
    json.dumps(made.to_dict(), allow_nan=False)


@pytest.mark.parametrize(
    ("make", "reason"),
    [
        (lambda: factorial(["a=1"]), "two or more different levels"),
        (lambda: factorial(["a", "a"]), "Give each once"),
        (lambda: factorial(["a", "b", "c", "d", "e", "f", "g"]), "128 cells"),
        (lambda: factorial(["a"], baseline=20, mde="5%"), "--sd"),
        (lambda: factorial(["a", "b"], baseline=0.1, units=2), "too few"),
        (lambda: fractional(["a", "b", "c", "d"], runs=4), "more terms than runs"),
        (lambda: fractional(["a", "b", "c", "d"], runs=12), "power of two"),
        (lambda: fractional(["a=1,2,3", "b", "c"]), "two levels"),
        (lambda: surface(["a=5:1"]), "lowest and the highest"),
        (lambda: surface(["a=1:5", "b=1:5"], box_behnken=True), "three factors"),
        (lambda: surface(["a=1:5", "b=1:5"], control="3"), "2 settings"),
    ],
)
def test_a_design_that_cannot_be_made_is_refused(make, reason):
    with pytest.raises(InputError, match=reason):
        make()


LEVELS = {"colour": ["blue", "green"], "size": ["s", "m", "l"]}


@pytest.mark.parametrize("keys", [{"factors": LEVELS}, {"design": {"kind": "factorial", "factors": LEVELS}}])
def test_levels_fill_in_the_variants(keys):
    plan = experiment(**keys)
    assert list(plan.variants) == ["blue-s", "blue-m", "blue-l", "green-s", "green-m", "green-l"]
    assert plan.control == "blue-s" and plan.params["green-l"] == {"colour": "green", "size": "l"}


def test_the_cells_may_have_their_own_weights():
    plan = experiment(factors={"badge": [False, True]}, variants={"none": 9, "badge": 1})
    assert plan.weights == [[9, 1]] and plan.params["badge"] == {"badge": True}


def written(cells, kind="factorial"):
    params = {f"v{n}": dict(zip("ab", cell, strict=False)) for n, cell in enumerate(cells)}
    return {
        "design": {"kind": kind, "factors": "a, b"},
        "variants": dict.fromkeys(params, 1),
        "control": "v0",
        "params": params,
    }


@pytest.mark.parametrize(
    ("keys", "reason"),
    [
        ({"factors": ["a", "b"]}, "each factor with its levels"),
        ({"factors": {"a": [1, 1]}}, r"factors\.a: list two or more"),
        ({"factors": LEVELS, "variants": {"a": 1, "b": 1}}, "cells are blue-s, blue-m"),
        ({"factors": LEVELS, "params": {}}, "written too"),
        ({"factors": {name: [0, 1] for name in "abcdefg"}}, "128 cells"),
        (written([(0, 0), (0, 1), (1, 0)]), r"1 of the 4 cells is empty \(a=1 b=1\)"),
        (written([(0, 0), (1, 1)]), "more terms than cells"),
        (written([(0, 0), (0, 1), (1, 0), (1, 1), (1, 1)]), "same levels"),
        (written([(0,), (1,)]), "no parameter 'b'"),
        (written(product(range(2), range(3)), "surface"), "a curve needs three"),
        (written([(0, 0), (1, 1), (-1, 1), (1, -1), (-1, -1)], "surface"), "more terms than cells"),
    ],
)
def test_a_spec_that_cannot_answer_is_refused(keys, reason):
    with pytest.raises(InputError, match=reason):
        experiment(**keys)
