"""`twyman simulate` and `twyman demo`, as a user runs them."""

import json
import re

from cli.support import run
from twyman.simulate import FAULTS


def test_the_faults_are_listed_without_a_folder(tmp_path):
    done = run("simulate", "--faults", cwd=tmp_path)
    assert done.returncode == 0 and re.findall(r"^\w+", done.stdout, re.MULTILINE) == list(FAULTS)
    assert not list(tmp_path.iterdir())


def test_an_unknown_fault_suggests_one(tmp_path):
    done = run("simulate", "shop", "--fault", "cannibalization", cwd=tmp_path)
    assert done.returncode == 2 and "Did you mean 'cannibalisation'" in done.stderr


def test_a_scaled_fault_states_its_size_and_keeps_its_other_defaults(tmp_path):
    done = run("simulate", "shop", "--fault", "heterogeneity", "--size", "50%", "--units", "500", cwd=tmp_path)
    truth = json.loads((tmp_path / "shop/truth.json").read_text())
    assert truth["size"] == "orders on tablets fall by 17.5%" and truth["size"] in done.stderr
    assert (truth["scenario"]["units"], truth["scenario"]["lift"]) == (500, 0.15)


def test_the_demo_shows_four_apparent_wins_and_ships_one(tmp_path):
    done = run("demo", cwd=tmp_path)
    assert done.returncode == 0
    glances = re.findall(r"At a glance +\w+ \+[\d.]+%, p [<=] ([\d.]*\d)", done.stdout)
    assert len(glances) == 4 and max(map(float, glances)) < 0.01
    verdicts = re.findall(r"^  Twyman +([A-Z]+)", done.stdout, re.MULTILINE)
    assert verdicts == ["SHIP", "INVALID", "INCONCLUSIVE", "REPLICATE"]
    lines = done.stdout.splitlines()
    assert len(lines) < 80 and max(map(len, lines)) <= 100
    pages = re.findall(r"Report +(\S+)", done.stdout)
    assert len(pages) == 4 and all((tmp_path / page).is_file() for page in pages)
    suggested = re.search(r"twyman (analyze twyman-demo\S+)", done.stdout)[1]
    assert "SHIP" in run(*suggested.split(), cwd=tmp_path).stdout
