import json

import pandas as pd
import pyarrow.parquet as pq
import pytest
from typer.testing import CliRunner

import twyman
from many.support import PLANS, START, assert_as_alone, document, logs, reads_of_events
from portability.support import assert_alike
from twyman.analysis import pooling
from twyman.api import sharing
from twyman.cli import app


@pytest.mark.parametrize("kind", ["text ids", "integer ids", "event ids"])
def test_reports_are_those_of_separate_runs_from_one_scan(kind):
    frames, spec = logs(len(kind)), document({"id": "event_id"} if kind == "event ids" else None)
    for rows in frames.values() if kind == "integer ids" else ():
        rows["user_id"] = pd.to_numeric(rows["user_id"].str[1:], errors="coerce").astype("Int64")
    reports = twyman.analyze_all(spec, frames=frames, sql=True)
    assert list(reports) == list(PLANS)
    assert all(each.results for each in reports.values())
    assert reads_of_events(*reports.values()) == 1
    assert_as_alone(reports, spec, frames=frames)


def test_a_reconciliation_counts_the_events_of_other_experiments_units():
    frames, spec = logs(users=300), document()
    spec["metrics"]["orders"] = spec["metrics"]["orders"] | {"record": {"total": 400}}
    reports = twyman.analyze_all(spec, ["early", "late"], frames=frames)
    assert next(each for each in reports["early"].findings if each.check == "reconciliation").status != "skipped"
    assert_as_alone({"early": reports["early"]}, spec, frames=frames)


def test_a_source_is_not_stale_while_only_strangers_send_events():
    frames, spec = logs(users=300), document()
    events = frames["events"]
    events.loc[events["timestamp"] > START + pd.Timedelta(days=6), "user_id"] = "stranger"
    reports = twyman.analyze_all(spec, ["early", "late"], frames=frames)
    assert all(each.status != "warn" for each in reports["early"].findings if each.check == "telemetry_loss")
    assert_as_alone(reports, spec, frames=frames)


def test_misspelt_ids_and_disputed_copies_are_judged_as_alone():
    frames = logs()
    events = frames["events"]
    events.loc[:3000, "user_id"] = events["user_id"].str.upper()
    reports = twyman.analyze_all(spec := document(), ["early", "late"], frames=frames)
    assert next(each for each in reports["early"].findings if each.check == "unmatched_ids").status != "pass"
    assert_as_alone(reports, spec, frames=frames)

    frames = logs()
    frames["events"] = pd.concat([frames["events"], frames["events"].assign(event="purchase", amount=1.0)])
    assert_as_alone(
        twyman.analyze_all(spec := document({"id": "event_id"}), ["early", "late"], frames=frames), spec, frames=frames
    )


def test_a_misspelt_filter_is_noted_only_for_its_own_experiment():
    frames, spec = logs(users=300), document(early={"oec": ["views"]}, late={"oec": ["typo"], "diagnostics": []})
    spec["metrics"]["typo"] = {"kind": "count", "where": "event = 'veiw'"}
    reports = twyman.analyze_all(spec, ["early", "late"], frames=frames)
    assert [any("Did you mean 'view'" in note for note in each.notes) for each in reports.values()] == [False, True]


def test_one_experiments_bad_input_loses_no_other():
    frames = logs()
    frames["events"]["ms"] = ["soon"] + ["12"] * (len(frames["events"]) - 1)
    spec = document(late={"segments": ["planet"]})
    reports = twyman.analyze_all(spec, frames=frames)
    assert list(reports) == ["early"]
    assert "planet" in reports.errors["late"]
    assert "soon" in reports.errors["brief"]
    with pytest.raises(twyman.InputError, match="planet"):
        reports["late"]
    assert_as_alone(reports, spec, frames=frames)


def test_a_trigger_scans_the_events_once(monkeypatch):
    frames, spec = logs(), document(early={"trigger": {"where": "event = 'search'"}})
    shared = twyman.analyze(spec, experiment="early", frames=frames, sql=True)
    monkeypatch.setattr(sharing, "pool", lambda *_: None)
    alone = twyman.analyze(spec, experiment="early", frames=frames, sql=True)
    assert (reads_of_events(shared), reads_of_events(alone)) == (1, 2)
    assert_alike(shared, alone)


def test_experiments_of_other_months_are_not_held_together():
    from twyman.spec.load import from_mapping

    spec = from_mapping(document(late={"start": "2026-08-01", "end": "2026-08-10"}))
    groups = pooling.concurrent([pooling.Wanted(spec, key, START + pd.Timedelta(days=200)) for key in PLANS])
    assert [[each.key for each in group] for group in groups] == [["early", "brief"], ["late"]]


def test_the_command(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name, rows in logs().items():
        rows.to_parquet(f"{name}.parquet")
    spec = document(late={"variants": {"control": 90, "treatment": 10}}, brief={"segments": ["planet"]})
    (tmp_path / "twyman.yaml").write_text(json.dumps(spec))

    def run(*arguments):
        return CliRunner().invoke(app, ["analyze", *arguments])

    done = run("--all", "--json", "--html", "pages", "--results", "rows.parquet")
    found = json.loads(done.stdout)
    assert (done.exit_code, list(found["reports"]), list(found["errors"])) == (2, ["early", "late"], ["brief"])
    assert "brief was not analysed" in done.stderr
    assert sorted(each.name for each in (tmp_path / "pages").iterdir()) == ["early.html", "late.html"]
    assert set(pq.read_table("rows.parquet")["experiment"].to_pylist()) == {"early"}  # the other is blocked
    done = run("--experiment", "early", "--experiment", "late")
    assert done.exit_code == 3
    assert "late   invalid (treatment)" in done.stdout
    for arguments, cure in [
        (["--html", "a.html"], "a folder"),
        (["--oec", "x"], "--oec"),
        (["--experiment", "x"], "not both"),
    ]:
        assert cure in str(run("--all", *arguments).exception)
