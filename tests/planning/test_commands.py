import json

import pytest
from typer.testing import CliRunner

from twyman import InputError
from twyman.cli import app
from twyman.simulate import Scenario, write


def run(*arguments):
    return CliRunner().invoke(app, list(map(str, arguments)), catch_exceptions=False)


def test_a_mismatch_has_both_p_values_and_blocks():
    done = run("srm", "821,588", 815_482, "--json")
    found = json.loads(done.stdout)
    assert found["p_value"] == pytest.approx(1.82179e-6, rel=1e-4)
    assert found["sequential_p"] == pytest.approx(0.0002, rel=0.05)
    assert (found["mismatch"], done.exit_code) == (True, 3)


@pytest.mark.parametrize(
    ("arguments", "words", "status"),
    [
        ((9010, 990, "--weights", "90,10"), "consistent", 0),
        ((9010, 990), "does not match", 3),
        ((20_340, 19_660), "final counts", 3),
        ((3, 1), "too few units", 0),
        ((100, 100, 0, "--weights", "A=1,B=1,C=1"), "does not match", 3),
    ],
)
def test_the_conclusion_is_plain(arguments, words, status):
    done = run("srm", *arguments)
    assert words in " ".join(done.stdout.split())
    assert done.exit_code == status


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        (("100,200",), "spaces between"),
        ((0, 0), "zero"),
        ((1.5, 2), "whole number"),
        (("many", 2), "not a number"),
        ((1, 2, 3, "--weights", "50,50"), "2 weights for 3 counts"),
    ],
)
def test_bad_counts_are_refused(arguments, words):
    with pytest.raises(InputError, match=words):
        run("srm", *arguments)


def test_a_spec_is_planned_before_it_has_exposures(tmp_path, monkeypatch):
    spec = write(Scenario(units=20_000, days=1), tmp_path)
    (tmp_path / "exposures.parquet").unlink()
    monkeypatch.chdir(tmp_path)
    found = json.loads(run("plan", "--mde", "50%", "--json", "--html", "plan.html").stdout)
    assert found["units"] > 0
    assert [each["role"] for each in found["metrics"]] == ["oec", "guardrail"]
    assert "<svg" in (tmp_path / "plan.html").read_text(encoding="utf-8")
    with pytest.raises(InputError, match="never changed"):
        run("plan", "--html", spec)
