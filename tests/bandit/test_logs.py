"""A bandit's spec, its logs and its commands."""

import json
import re
import shlex
from pathlib import Path

import pyarrow.compute as pc
import pyarrow.parquet as pq
import pytest
from ruamel.yaml import YAML
from typer.testing import CliRunner

import twyman
from twyman.api.designs.bandit import bandit
from twyman.cli import app
from twyman.errors import InputError
from twyman.service.packing import pack, unpack
from twyman.simulate import designs
from twyman.spec.load import from_mapping

PAGE = (Path(__file__).parents[2] / "docs" / "bandits.md").read_text(encoding="utf-8")


def spec(**keys):
    plan = {"template": "bandit", "oec": "bought"} | keys
    return {"sources": {"events": {}}, "metrics": {"bought": {"kind": "conversion"}}, "experiments": {"test": plan}}


def simulated(folder, **wish):
    document = YAML(typ="safe").load(designs.write(designs.Wish("bandit", **wish), folder))
    for log in (document["exposures"], document["sources"]["events"]):
        log["path"] = str(folder / log["path"])
    return document


def srm(report):
    return next(each for each in report.findings if each.check == "srm")


def test_the_manuals_example_runs(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("twyman.yaml").write_text(re.search(r"```yaml\n(.*?)```", PAGE, re.S)[1])
    assert json.loads(CliRunner().invoke(app, ["config", "twyman.yaml"]).stdout)["experiments"]["banner"]["sticky"]
    bandit("control,new", "bought").write("twyman.yaml")
    for command in re.findall(r"^    twyman ((?:simulate|analyze|design) .*)", PAGE, re.M):
        done = CliRunner().invoke(app, shlex.split(command))
        assert done.exit_code == 0, done.output
        if command.startswith("analyze"):
            assert "SHIP  photo" in done.output and "Weights by batch" in done.output


def test_the_report_finds_the_truth_with_open_windows_pending(tmp_path):
    document = simulated(tmp_path, days=5, units=30_000, lift=0.5)
    report = twyman.analyze(document)
    assert not [each.check for each in report.findings if each.is_raised and each.check != "weekday"]
    for row in report.results:
        if (row.metric, row.variant, row.segment) == ("revenue", "photo", None):
            assert row.estimate.lift_interval[0] < 0.5 < row.estimate.lift_interval[1]
    found = report.bandit
    assert found.best == "photo" and sum(found.chances.values()) == pytest.approx(1)
    assert [each.pending > 0 for each in found.batches] == [False] * 4 + [True]
    assert unpack(pack(report)).bandit == found and json.loads(report.to_json())["bandit"]["gain"]["difference"] > 0
    assert "Weights by batch" in report.to_html()

    # The scorecard at a batch's start holds the chances that the simulator gave that batch.
    earlier = twyman.analyze(document, as_of=found.batches[3].start).bandit
    assert {arm: 0.1 + 0.6 * each for arm, each in earlier.chances.items()} == pytest.approx(
        found.batches[3].weights, abs=0.01
    )


def test_the_sample_ratio_forgives_the_handover_and_nothing_else(tmp_path):
    document = simulated(tmp_path, days=2, units=40_000, lift=1.0)
    plan, path = document["experiments"]["banner"], tmp_path / "exposures.parquet"
    plan["phases"][0]["start"] = "2025-03-03 22:00"  # so the clients seem two hours late
    assert srm(twyman.analyze(document)).status == "block"
    plan["design"]["handover"] = "125m"
    assert "as the weights were changing" in srm(twyman.analyze(document)).message
    exposures = pq.read_table(path)
    is_lost = pc.and_(pc.equal(exposures["variant"], "photo"), pc.ends_with(exposures["user_id"], "7"))
    pq.write_table(exposures.filter(pc.invert(is_lost)), path)
    report = twyman.analyze(document)
    assert srm(report).status == "block" and report.bandit is None

    document["metrics"]["bought"] = {"kind": "quantile", "value": "amount", "q": 0.5}
    with pytest.raises(InputError, match="quantile cannot be a bandit's reward"):
        from_mapping(document)


@pytest.mark.parametrize(
    ("keys", "reason"),
    [
        ({"oec": None}, "needs a reward"),
        ({"open_ended": True}, "preset number of batches"),
        ({"blind": True}, "give its results away"),
        ({"sticky": False}, "would change arms"),
        ({"ramp": [{"requests": "10%"}, {"share": "100%"}]}, "warm-up"),
        ({"variants": {"control": 95, "new": 5}}, "below the floor"),
        ({"variants": {"control": 1} | {f"v{n}": 1 for n in range(20)}}, "up to 20 variants"),
        ({"design": {"kind": "bandit", "floor": "50%"}}, "nothing to move"),
        ({"design": {"kind": "bandit", "batch": "14d"}}, "never move"),
        ({"design": {"kind": "bandit", "batch": "1h"}}, "336 batches"),
        ({"design": {"kind": "bandit", "handover": "3h"}}, "a tenth of a batch"),
        ({"design": {"kind": "bandit", "batch": "2h"}, "segments": list("abcdefgh")}, "3,024 cells"),
    ],
)
def test_a_bandit_that_cannot_answer_is_refused(keys, reason):
    with pytest.raises(InputError, match=reason):
        from_mapping(spec(**keys))


def test_a_design_shows_the_trade_and_bad_options_are_refused(tmp_path):
    forecast = bandit("control,a,b", "bought", baseline="5%", lift="15%", daily_units=3000).to_dict()["forecast"]
    assert forecast["even"]["lost"] == pytest.approx(42_000 * 2 / 3 * 0.0075, rel=0.01)
    assert forecast["bandit"]["lost"] < 0.7 * forecast["even"]["lost"]
    assert forecast["even"]["power"] == pytest.approx(0.71, abs=0.05)
    for options, reason in [({"lift": "5%"}, "all three"), ({"floor": "60%"}, "nothing to move")]:
        with pytest.raises(InputError, match=reason):
            bandit("control,a", "bought", **options)
    with pytest.raises(InputError, match="different names"):
        bandit("a,a", "bought")
    with pytest.raises(InputError, match="has no groups"):
        designs.write(designs.Wish("bandit", spillover=0.5), tmp_path)
