"""Tables of factors, against figures worked out from their rows."""

from itertools import product

import numpy as np
import pandas as pd
import pytest
from scipy import optimize, special, stats

import twyman
from twyman.designs.matrices import central_composite
from twyman.errors import InputError
from twyman.service.packing import pack, unpack


@pytest.fixture
def rng():
    return np.random.default_rng(0)


def grid(*sizes, times=1):
    cells = list(product(*([-1, 1] if size == 2 else range(size) for size in sizes)))
    return pd.DataFrame(cells * times, columns=list("ABCDE"[: len(sizes)]))


def high_minus_low(rows, term):
    sign = rows[term.split(":")].prod(axis=1)
    return rows.y[sign > 0].mean() - rows.y[sign < 0].mean()


def least_squares(columns, y):
    matrix = np.column_stack([np.ones(len(y)), *columns])
    coefficients, (left,), *_ = np.linalg.lstsq(matrix, y)
    spare = len(y) - len(coefficients)
    return coefficients, np.sqrt(left / spare * np.diag(np.linalg.inv(matrix.T @ matrix))), left, spare


def test_unreplicated_runs_use_the_small_effects(rng):
    rows = grid(2, 2, 2, 2)
    rows["y"] = 50 + 4 * rows.A - 3 * rows.B * rows.D + rng.normal(size=16)
    report = twyman.analyze(rows, factors="A,B,C,D", oec="y")
    effects = {name: high_minus_low(rows, name) for name in report.effects}
    sizes = np.abs(list(effects.values()))
    assert len(effects) == 15 and {name: each.effect for name, each in report.effects.items()} == pytest.approx(effects)
    term = report.effects["A"]
    assert term.se == pytest.approx(1.5 * np.median(sizes[sizes < 3.75 * np.median(sizes)]))
    assert (term.interval[1] - term.effect) / term.se == pytest.approx(2.156, abs=0.02)  # the published critical value
    assert [name for name, each in report.effects.items() if each.significant] == ["A", "B:D"]
    assert not report.verdicts and "Lenth" in report.to_text() and unpack(pack(report)).factorial == report.factorial


def test_an_alias_is_no_finding_of_its_own(rng):
    rows = grid(2, 2, 2, times=3)
    rows["D"] = rows.A * rows.B * rows.C
    rows["y"] = 5 * rows.C * rows.D + rng.normal(size=24)
    report = twyman.analyze(rows, factors="A,B,C,D", oec="y")
    assert "C:D" not in report.effects and report.effects["A:B"].aliases == ("C:D",)
    assert "A:B (or an alias)" in report.to_text() and "resolution IV" in report.to_html()


def test_replicated_runs_give_the_analysis_of_variance(rng):
    rows = grid(3, 2, times=3)
    rows["y"] = rows.A + rng.normal(size=18)
    error = (rows.y - rows.groupby(["A", "B"]).y.transform("mean")).pow(2).sum() / 12
    between = 6 * rows.groupby("A").y.mean().var()
    term = twyman.analyze(rows, factors="A,B", oec="y").effects["A"]
    assert term.p_value == pytest.approx(stats.f.sf(between / error, 2, 12))
    assert term.effect == pytest.approx(rows.y[rows.A == 2].mean() - rows.y[rows.A == 0].mean())


def test_a_term_that_the_blocks_hide_is_left_out(rng):
    rows = grid(2, 2, 2, times=2)
    rows["Block"] = rows.A * rows.B * rows.C
    rows["y"] = 9 * rows.Block + rng.normal(size=16)
    report = twyman.analyze(rows, factors="A,B,C", oec="y")
    assert report.factorial.responses[0].omitted == ("A:B:C",) and "'Block' (--blocks)" in str(report.choices)


def test_four_runs_give_effects_without_errors():
    rows = pd.DataFrame({"A": ["high", "Low", "HIGH", "low"], "B": ["+", "+", "-", "-"], "y": [7, 3, 4, 2]})
    report = twyman.analyze(rows, factors="A,B", oec="y")
    assert [(each.effect, each.se) for each in report.effects.values()] == [(pytest.approx(n), None) for n in (3, 2, 1)]
    assert "Repeat some runs" in report.to_text() and report.to_html()


def test_units_give_welchs_errors_and_verdicts(rng):
    rows = grid(2, 2, times=400)
    rows["y"] = rng.integers(0, 3 + rows.B, 1600) + 0.2 * rows.A + 3  # tied at the top, so that no cap bites
    rows["views"] = rng.integers(1, 4, 1600)
    report = twyman.analyze(rows, factors="A,B", oec="y", metrics="y/views")
    cells = rows.groupby(["A", "B"])
    assert report.effects["A:B"].effect == pytest.approx(high_minus_low(rows, "A:B"), abs=1e-4)
    assert report.effects["A"].se == pytest.approx(np.sqrt(cells.y.var().sum() / 400) / 2, rel=1e-3)
    ratios = cells.y.sum() / cells.views.sum()
    assert report.factorial.responses[1].terms["A"].effect == pytest.approx(
        ratios[1].mean() - ratios[-1].mean(), abs=1e-3
    )
    assert report.factorial.responses[0].best.variant == "A=1 B=1" and report.verdicts["A=1 B=1"].verdict in (
        "ship",
        "replicate",
    )


def test_blocks_of_units_are_taken_out(rng):
    rows = grid(2, 2, times=300)
    rows["site"] = np.where(rng.random(1200) < 0.5 + 0.3 * rows.A, "east", "west")
    rows["y"] = 5 * (rows.site == "east") + rng.uniform(size=1200)
    report = twyman.analyze(rows, factors="A,B", oec="y", blocks="site")
    assert high_minus_low(rows, "A") > 2 and abs(report.effects["A"].effect) < 0.06


def test_counts_agree_with_their_rows_and_with_the_logit(rng):
    counts = grid(3, 2)
    counts["visitors"] = rng.integers(480, 520, 6)
    counts["y"] = rng.binomial(counts.visitors, 0.1 + 0.03 * counts.A)
    grouped = twyman.analyze(counts, factors="A,B", oec="y")
    rows = pd.DataFrame(
        [(a, b, int(n < y)) for a, b, size, y in counts.to_numpy() for n in range(size)], columns=[*"ABy"]
    )
    each = twyman.analyze(rows, factors="A,B", oec="y")
    assert "'visitors' (--trials)" in str(grouped.choices) and grouped.verdicts == each.verdicts
    for name, term in each.effects.items():
        assert (term.effect, term.p_value) == pytest.approx(
            (grouped.effects[name].effect, grouped.effects[name].p_value)
        )
    matrix = np.column_stack([np.ones(6), counts.A == 1, counts.A == 2, counts.B == 1])
    root = optimize.root(lambda b: matrix.T @ (counts.y - counts.visitors * special.expit(matrix @ b)), np.zeros(4))
    assert [own.log_odds_ratio for name in "AB" for own in grouped.effects[name].contrasts] == pytest.approx(root.x[1:])


def test_a_mismatch_of_counts_withholds_the_effects():
    counts = grid(2, 2).assign(visitors=[1000, 1000, 1000, 2000], y=100)
    assert twyman.analyze(counts, factors="A,B", oec="y").effects == {}
    planned = twyman.analyze(counts, factors="A,B", oec="y", weights={"A=1 B=1": 2})
    assert planned.effects["A:B"].effect == pytest.approx(-0.025)


def test_many_cells_stay_readable(rng):
    counts = grid(2, 2, 2, 2, 2).assign(visitors=400)
    counts["y"] = rng.binomial(400, 0.1)
    report = twyman.analyze(counts, factors="A,B,C,D,E", oec="y")
    text, page = report.to_text(), report.to_html()
    assert len(report.verdicts) == 31 and text.count(" against A=-1") == 1 and len(text.splitlines()) < 120
    assert page.count('class="panel verdict') == 1 and all(each.reason in page for each in report.verdicts.values())
    assert sum(each.check == "underpowered" for each in report.findings) == 1


def composite(rng, response, noise=0.05):
    x, z = np.vstack([central_composite(2, "circumscribed"), np.zeros((5, 2))]).T
    block = np.array([0] * 5 + [1] * 4 + [0, 0, 1, 1, 1])
    y = response(x, z) - 3 * block + rng.normal(0, noise, len(x))
    return pd.DataFrame({"time": 80 + 5 * x, "heat": 170 + 10 * z, "block": block, "y": y}), x, z


def test_a_blocked_composite_is_least_squares(rng):
    rows, x, z = composite(rng, lambda x, z: 80 - (x - 0.4) ** 2 - 2 * (z + 0.3) ** 2)
    report = twyman.analyze(rows, factors="time,heat", oec="y")
    found, (coefficients, errors, left, spare) = (
        report.surface,
        least_squares([rows.block, x, z, x * z, x**2, z**2], rows.y),
    )
    assert [each.value for each in found.coefficients.values()] == pytest.approx(coefficients)
    assert [each.se for each in found.coefficients.values()] == pytest.approx(errors)
    pure = (rows.y - rows.groupby(["time", "heat", "block"]).y.transform("mean")).pow(2).sum()
    assert found.lack_of_fit.f == pytest.approx((left - pure) / (spare - 4) / (pure / 4))
    assert found.has_optimum and found.direction is None
    assert all(
        low < true < high < low + 2 for true, (low, high) in zip((82, 167), found.stationary.intervals, strict=True)
    )
    assert "(--surface)" in str(report.choices) and 'class="contour"' in report.to_html()
    assert unpack(pack(report)).surface == found


@pytest.mark.parametrize(
    ("response", "shape", "words"),
    [
        (lambda x, z: (x + 0.2) ** 2 - z**2, "saddle", "steps that raise time"),
        (lambda x, z: -(x**2) - z, "ridge", "steps that lower heat"),
        (lambda x, z: x - z, "slope", "and lower heat by"),
        (lambda x, z: 0 * x, "flat", "no optimum"),
        (lambda x, z: x**2 + z**2, "minimum", "wrong kind of extreme"),
        (lambda x, z: -((x - 3) ** 2) - z**2, "maximum", "outside the tested range"),
    ],
)
def test_what_is_no_optimum_is_called_what_it_is(rng, response, shape, words):
    report = twyman.analyze(composite(rng, response)[0], factors="time,heat", oec="y", surface=True)
    assert (report.surface.shape, report.surface.has_optimum) == (shape, False)
    assert words in " ".join(report.to_text().split()) and report.to_html()


def test_a_lack_of_fit_is_said_and_a_lower_goal_is_followed(rng):
    rows = composite(rng, lambda x, z: 9 * x**2 + 9 * z**2 + x**2 * z, noise=0.02)[0]
    report = twyman.analyze(rows, factors="time,heat", oec="y", goals="y=decrease")
    assert report.surface.has_optimum and "does not fit" in report.to_text()


def test_one_factor_gives_a_curve_and_names_stay_text(rng):
    x = np.repeat([1, 2, 3, 4], 3)
    rows = pd.DataFrame({"<b>": x, "y": rng.normal(-((x - 2.5) ** 2), 0.05)})
    report = twyman.analyze(rows, factors="<b>", oec="y", surface=True)
    assert report.surface.stationary.settings[0] == pytest.approx(2.5, abs=0.05) and "by &lt;b&gt;" in report.to_html()


@pytest.mark.parametrize(
    ("rows", "options", "reason"),
    [
        (grid(2, 2)[:3].assign(y=1), {}, r"empty \(A=1 B=1\)"),
        (grid(3, 3)[:8].assign(y=1), {}, "empty .* with --surface"),
        (grid(2, 2).assign(y=[1, 2, 3, None]), {}, "1 empty cell in y"),
        (grid(2, 2).assign(y=[1, 2, 3, None]), {"empty": "skip"}, "no value in A=1 B=1"),
        (grid(2, 2).assign(y=1), {"surface": True}, "a curve needs three"),
        (
            grid(2, 2, times=2).assign(y=range(8), day=[0, 0, 1, 1] * 2),
            {"blocks": "day"},
            "A cannot be told from the blocks",
        ),
        (grid(2, 2).assign(y=10.5, visitors=[90, 100, 110, 95]), {}, "does not count successes"),
        (grid(2, 2).assign(y=1, visitors=[90, 100, 110, None]), {}, "does not count successes"),
        (grid(2, 2).assign(y=1, z="a"), {"segments": "z"}, "these rows are runs"),
        (grid(2, 2).assign(y=1), {"control": "0,0"}, "no cell '0,0'"),
        (grid(2, 2).assign(y=1), {"metrics": "A"}, "named twice"),
        (grid(2, 2).assign(y=1), {"variant": "A"}, "Keep one"),
        (grid(2, 2).assign(y=1), {"factors": None, "trials": "A"}, "Name them with --factors"),
    ],
)
def test_a_table_that_cannot_answer_is_refused(rows, options, reason):
    with pytest.raises(InputError, match=reason):
        twyman.analyze(rows, **{"factors": "A,B", "oec": "y"} | options)
