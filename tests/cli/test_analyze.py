"""`twyman analyze`: its exit statuses, its two streams and the files that it writes."""

import json
import subprocess
import sys
from pathlib import Path

import duckdb
import pandas as pd
import pytest

from analysis.support import at, bell, crowd, events, exposures, table
from twyman.cli import main

SPEC = """\
exposures: {path: seen.csv}
sources:
  events: {path: "logs/*.csv"}
metrics:
  spend: {kind: sum, value: amount}
experiments:
  trial: {variants: {A: 1, B: 1}, control: A, start: 2026-03-02, oec: [spend]}
"""


@pytest.fixture
def run(tmp_path, monkeypatch, capsys):
    """Runs the command in a folder that holds a table, and a spec with its logs. Gives (status, out, err)."""
    monkeypatch.chdir(tmp_path)
    rows = table(A={"x": bell(200, 5), "y": bell(200, 5), "z": 0}, B={"x": bell(200, 6), "y": bell(200, 5), "z": 0})
    rows.to_csv("table.csv", index=False)
    Path("twyman.yaml").write_text(SPEC)
    Path("logs").mkdir()
    exposures(*crowd(2)).to_csv("seen.csv", index=False)
    events(("a0", at(1), 4), ("a0", at(days=3), 6)).to_csv("logs/march.csv", index=False)

    def run(line):
        monkeypatch.setattr(sys, "argv", ["twyman", "analyze", *line.split()])
        with pytest.raises(SystemExit) as stopped:
            main()
        return stopped.value.code, *capsys.readouterr()

    return run


def test_the_scorecard_goes_to_standard_output_within_100_columns(run):
    status, out, _ = run("table.csv --oec x --guardrails y=10%")
    assert status == 0
    assert "ship" in out.lower()
    assert max(map(len, out.splitlines())) <= 100


def test_harm_is_a_result_and_not_a_failure(run):
    status, out, _ = run("table.csv --oec x --control B --json")
    assert (status, json.loads(out)["verdicts"]["A"]["verdict"]) == (0, "abort")


def test_json_is_alone_on_standard_output_and_has_no_nan(run):
    status, out, err = run("table.csv --json --html report.html --results results.csv")
    document = json.loads(out, parse_constant=pytest.fail)
    assert (status, document["results"][2]["raw"]["p_value"]) == (0, None)
    assert "report.html" in err
    assert "<html" in Path("report.html").read_text(encoding="utf-8")
    assert list(pd.read_csv("results.csv").metric) == ["x", "y", "z"]


def test_a_list_takes_commas_or_repeats(run):
    for line in ("--metrics y,x", "--metrics y --metrics x"):
        assert [row["metric"] for row in json.loads(run(f"table.csv --json {line}")[1])["results"]] == ["y", "x"]


@pytest.mark.parametrize(("line", "mean"), [("", 5), (".", 5), ("twyman.yaml --as-of 2026-03-04", 2)])
def test_a_spec(run, line, mean):
    status, out, _ = run(f"{line} --json")
    assert (status, json.loads(out)["results"][0]["raw"]["control"]) == (0, mean)


@pytest.mark.parametrize(("flag", "results"), [("", 0), ("--reveal", 1)])
def test_a_block_is_status_3_revealed_or_not(run, flag, results):
    status, out, _ = run(f"table.csv --oec x --weights A=90,B=10 --json {flag}")
    document = json.loads(out)
    assert (status, document["verdicts"]["B"]["verdict"], len(document["results"])) == (3, "invalid", results)


@pytest.mark.parametrize(
    ("line", "words"),
    [
        ("tabel.csv", "tabel.csv"),
        ("table.csv --oec xx", "Did you mean 'x'?"),
        ("table.csv --sides 3", "--sides"),
        ("table.csv --weights A=half,B=1", "--weights A"),
        ("table.csv seen.csv", "Name one input"),
        ("table.csv --results results.doc", ".parquet"),
        ("table.csv --html nowhere/report.html", "nowhere/report.html"),
        ("table.csv --engine abacus", "duckdb"),
        ("table.csv --no-such-flag", "--no-such-flag"),
        ("twyman.yaml --oec spend", "twyman.yaml"),
    ],
)
def test_bad_input_is_status_2_with_nothing_on_standard_output(run, line, words):
    status, out, err = run(f"{line} --json")
    assert (status, out) == (2, "")
    assert words in err


@pytest.mark.parametrize(
    ("line", "target"),
    [
        ("table.csv --html", "table.csv"),
        ("table.csv --results", "logs/../table.csv"),
        ("table.csv --results", "link.csv"),
        ("--html", "twyman.yaml"),
        ("--results", "seen.csv"),
        ("--results", "logs/march.csv"),
    ],
)
def test_an_input_is_never_overwritten(run, line, target):
    Path("link.csv").symlink_to("table.csv")
    before = Path(target).read_bytes()
    status, _, err = run(f"{line} {target}")
    assert (status, Path(target).read_bytes()) == (2, before)
    assert "is an input" in err


@pytest.mark.parametrize("source", ["table.csv", "twyman.yaml"])
def test_the_printed_sql_runs_by_itself(run, source):
    status, out, _ = run(f"{source} --sql")
    with duckdb.connect() as connection:
        assert (status, bool(connection.execute(out).fetchall())) == (0, True)


def test_sql_with_json_is_still_one_document(run):
    document = json.loads(run("table.csv --sql --json")[1])
    assert document["sql"]
    assert document["results"]


@pytest.mark.parametrize("arguments", [["--help"], ["analyze", "--help"]])
def test_help_loads_no_numeric_library(arguments):
    command = [sys.executable, "-X", "importtime", "-m", "twyman", *arguments]
    done = subprocess.run(command, capture_output=True, text=True, check=True)
    loaded = {line.rpartition("|")[2].strip() for line in done.stderr.splitlines()}
    assert "analyze" in done.stdout
    assert "typer" in loaded
    assert not loaded & {"numpy", "scipy", "duckdb", "pyarrow", "pandas", "sqlglot"}
