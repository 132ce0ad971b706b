"""`twyman aa` as a user meets it."""

import json

import numpy as np
import pandas as pd
import pytest
from rich.cells import cell_len

import twyman
from analysis.support import SPEND, at, spec
from cli.support import run
from twyman.render.aa import to_text

ODD_NAME = "<b>[red]売上" + "_long" * 20


@pytest.fixture(scope="module")
def happened():
    random = np.random.default_rng(3)
    days = random.uniform(-10, 10, 4000)
    rows = {"user_id": random.integers(0, 900, 4000), "timestamp": [at(days=each) for each in days]}
    return pd.DataFrame(rows | {"amount": random.exponential(5, 4000)})


@pytest.fixture(scope="module")
def folder(happened, tmp_path_factory):
    folder = tmp_path_factory.mktemp("aa")
    happened.to_csv(folder / "events.csv", index=False)
    plan = spec(SPEND, sources={"events": {"path": "events.csv"}}, segments=["country"], duration="14d")
    (folder / "twyman.yaml").write_text(json.dumps(plan, default=str))
    return folder


def test_events_alone_as_json_and_as_a_page(folder, happened):
    done = run("aa", "--runs", "200", "--json", "--html", "aa.html", cwd=folder)
    found = json.loads(done.stdout)
    assert done.returncode == 0 and found["passed"] and found["runs"] == 200
    assert found["units"] == happened.user_id[happened.timestamp >= at()].nunique()
    assert found["metrics"]["spend"]["false_positive_rate"] < 0.1 < 100 * found["metrics"]["spend"]["uniformity_p"]
    assert "no exposures" in found["notes"][0] and "sequential" in found["notes"][1]
    assert (folder / "aa.html").read_text(encoding="utf-8").count("<rect") == 20


def test_the_seed_fixes_the_figures_whatever_the_order_of_rows(happened):
    def histogram(rows, seed):
        return twyman.aa(spec(SPEND), frames={"events": rows}, runs=100, seed=seed).metrics["spend"].histogram

    assert histogram(happened, 1) == histogram(happened[::-1], 1) != histogram(happened, 2)


def test_as_of_leaves_out_later_units(happened):
    found = twyman.aa(spec(SPEND), frames={"events": happened}, runs=100, as_of=at(days=2))
    assert found.units == happened.user_id[happened.timestamp.between(at(), at(days=2))].nunique()


def test_names_stay_text_and_lines_fit(happened):
    metrics = SPEND | {ODD_NAME: {"kind": "count", "where": "amount < 0"}}
    found = twyman.aa(spec(metrics), frames={"events": happened}, runs=100)
    text = found.to_text()
    assert "Of 2 metrics, 1 is withheld and 1 passes." in text and "<b>[red]売上" in text
    assert max(map(cell_len, text.splitlines())) <= 100
    assert to_text(found, encoding="ascii").isascii()
    for page in (found.to_html(), found._repr_html_()):
        assert "&lt;b&gt;[red]" in page and "<b>[red]" not in page


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"runs": 5}, "--runs: 5 is out of range"),
        ({"seed": -1}, "--seed"),
        ({"weights": "A=9,B=1"}, "--weights is for a table"),
        ({"experiment": "trail"}, "Did you mean 'trial'"),
    ],
)
def test_bad_input_is_named(folder, options, message):
    with pytest.raises(twyman.InputError, match=message):
        twyman.aa(folder, **options)


def test_an_input_is_never_overwritten(folder):
    done = run("aa", "--runs", "100", "--html", "events.csv", cwd=folder)
    assert done.returncode == 2 and "is an input" in done.stderr
