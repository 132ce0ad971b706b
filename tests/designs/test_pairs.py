"""Matching regions, and `twyman design pairs`."""

import csv
import json
import re
from datetime import date, timedelta
from functools import cache
from pathlib import Path

import numpy as np
import pytest
from scipy import stats

from cli.support import run
from twyman.api.designs.pairs import pairs as design
from twyman.designs import matching, pairs
from twyman.errors import InputError
from twyman_sdk.rules import Rules

PAGE = Path(__file__).parents[2] / "docs" / "switchbacks.md"


def least_cost(costs):
    @cache
    def of(left):
        options = [costs[left[0], each] + of(tuple(n for n in left[1:] if n != each)) for each in left[1:]]
        return min(options + ([of(left[1:])] if len(left) % 2 else []), default=0)

    return of(tuple(range(len(costs))))


def twins(rng, count, days=56):
    """Regions 2k and 2k + 1 move together, and all are of a size."""
    shared = np.repeat(rng.normal(0, 0.2, ((count + 1) // 2, days)), 2, 0)[:count]
    return (
        1000 * (1 + shared + rng.normal(0, 0.02, (count, days))) * np.repeat(rng.uniform(1, 3, count), 2)[:count, None]
    )


def written(path, series, header="Region,Date,Sales", more=""):
    first = date(2026, 1, 1)
    rows = [f"R{n},{first + timedelta(day)},{value:.2f}" for (n, day), value in np.ndenumerate(series)]
    path.write_text("\n".join([header, *rows, more]))
    return path


def test_the_matching_is_the_cheapest_of_all():
    rng = np.random.default_rng(1)
    for count in [2, 3, *rng.integers(6, 18, 25)]:
        points = rng.normal(size=(count, 2)) + 6 * rng.integers(0, 2, (count, 2))  # in islands, some of them odd
        costs = np.linalg.norm(points[:, None] - points, axis=2)
        found = matching.match(costs)
        assert len(set(found.ravel())) == count - count % 2
        assert costs[tuple(found.T)].sum() == pytest.approx(least_cost(costs))


def test_on_a_line_neighbours_are_matched():
    places = np.sort(np.random.default_rng(2).normal(size=100))
    order = np.random.default_rng(3).permutation(100)
    found = matching.match(np.subtract.outer(places[order], places[order]) ** 2)
    assert sorted(map(sorted, order[found].tolist())) == np.arange(100).reshape(-1, 2).tolist()


def test_each_pair_has_its_own_fair_coin():
    rng, made = np.random.default_rng(4), np.arange(6).reshape(3, 2)
    outcomes = [pairs.toss(made, rng)[:, 0] % 2 @ [1, 2, 4] for _ in range(2000)]
    assert stats.chisquare(np.bincount(outcomes, minlength=8)).pvalue > 0.01


def test_the_detectable_lift_is_found_four_times_in_five():
    rng, made, found = np.random.default_rng(5), np.arange(40).reshape(-1, 2), []

    def world():
        return 100 * (1 + rng.normal(0, 0.05, (2, 40)))

    lift = np.mean([pairs.detectable_lift(*world(), made, 0.05, 0.8) for _ in range(200)])
    for _ in range(1000):
        before, during = world()
        change = during * np.tile([1, 1 + lift], 20) - before
        found.append(change[1::2] - change[::2])
    assert 0.74 < (stats.ttest_1samp(found, 0, axis=1).pvalue < 0.05).mean() < 0.86


def test_the_manuals_example_pairs_twins_and_is_served(tmp_path):
    written(tmp_path / "sales.csv", twins(np.random.default_rng(6), 17))
    command = re.search(r"^    twyman (design pairs .*)", PAGE.read_text(), re.MULTILINE)[1]
    done = run(*command.split(), cwd=tmp_path)
    assert "R16 is the odd one out" in done.stdout and "a lift of about" in done.stdout, done.stderr
    rows = list(csv.DictReader((tmp_path / "pairs-exposures.csv").read_text().splitlines()))
    assert len({(each["pair"], int(each["Region"][1:]) // 2) for each in rows}) == 8
    rules = Rules(json.loads(run("config", "twyman.yaml", cwd=tmp_path).stdout))
    assert all(rules.evaluate("pairs", "u1", each).variant == each["variant"] for each in rows)
    assert rules.evaluate("pairs", "u1", {"Region": "R16"}).reason == "unlisted"


def test_an_untidy_table_is_accounted_for(tmp_path):
    more = " r1 ,2026-01-01,5\n,2026-01-01,5\nR2,,5\nR3,2026-01-02,\nGone,2026-01-01,0\nNew,2026-01-09,9"
    path = written(tmp_path / "s.csv", twins(np.random.default_rng(7), 12, 10), more=more)
    proposal = design(path, seed=1)
    said = " ".join(proposal.exhibits[0].sentences)
    for words in ("3 rows", "a region: r1", "9 times", "zero: Gone", "New is the odd one", "needs 56 days"):
        assert words in said
    assert proposal.to_dict() == design(path, seed=1).to_dict()


@pytest.mark.parametrize(
    ("regions", "more", "options", "said"),
    [
        (10, "", {}, "s.csv: with 5 pairs"),
        (1, "", {}, "has 1 region"),
        (501, "", {}, "up to 500"),
        (12, "=1+1,2026-01-01,5", {}, "formula"),
        (12, "", {"value": "sale"}, "Sales"),
        (12, "", {"start": "2026-01-02"}, "--start"),
        (12, "", {"duration": "soon"}, "--duration"),
    ],
)
def test_refusals(tmp_path, regions, more, options, said):
    with pytest.raises(InputError, match=said):
        design(written(tmp_path / "s.csv", twins(np.random.default_rng(8), regions, 4), more=more), **options)
