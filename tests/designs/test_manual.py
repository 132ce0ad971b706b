"""The examples of the page on choosing a design."""

import json
import re
import shlex
from pathlib import Path

import pytest
from typer.testing import CliRunner

import twyman
from twyman.cli import app
from twyman.simulate.designs import DESIGNS
from twyman_sdk import Client

PAGE = (Path(__file__).parents[2] / "docs" / "designs.md").read_text(encoding="utf-8")
SAYS = {
    "factorial": "A full 2 x 3 x 2 factorial",
    "fractional": "of resolution IV",
    "surface": "A quadratic for orders",
    "bandit": "Weights by batch",
    "clusters": "Clusters: 20 in control",
    "network": "by what was randomised",
    "pairs": "Regions: 12 in control",
    "switchback": "Each block of 2 hours had its own draw",
}


def run(command):
    done = CliRunner().invoke(app, shlex.split(command))
    assert done.exit_code == 0, done.output
    return done.stdout


@pytest.mark.parametrize("design", DESIGNS)
def test_each_example_runs(design, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    simulate, analyze = re.search(rf"^twyman (.* --design {design} .*)\ntwyman (.*)", PAGE, re.M).groups()
    run(simulate)
    assert SAYS[design] in " ".join(run(analyze).split())


def test_what_the_sdk_logs_is_analysed(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    spec, logs = Path("twyman.yaml"), re.search(r"^    exposures:.*?\n\n", PAGE, re.M | re.S)[0]
    spec.write_text(re.sub(r"(?m)^    ", "", logs) + "metrics:\n  fare: {kind: mean, value: value}\n")
    run(re.search(r"twyman (design switchback .*)", PAGE)[1] + " --start 2026-03-02 --salt pepper")
    spec.write_text(spec.read_text() + "    oec: fare\n")
    events, now = [], 0
    with Client(config=json.loads(run("config twyman.yaml")), sink=events.extend, clock=lambda: now) as client:
        for n in range(1000):
            now = 1_772_409_600 + 600 * n
            variant = client.assign("surge", n, {"city": ("Bern", "Cork")[n % 2]}).variant
            client.track("ride", n, value=(10 + n % 7) * (1.2 if variant == "treatment" else 1))
    for kind, name in (("exposure", "exposures"), ("track", "events")):
        Path(f"{name}.jsonl").write_text("\n".join(json.dumps(each) for each in events if each["type"] == kind))
    report = twyman.analyze(spec)
    assert report.noun == "block" and report.results[0].estimate.lift == pytest.approx(0.2, abs=0.04)
