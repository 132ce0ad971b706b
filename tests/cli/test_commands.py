"""The commands as a whole: their manual, and the two that need no input."""

import re
from pathlib import Path

import pytest
import typer

from cli.support import run
from twyman.cli import app

DOCS = Path(__file__).parents[2] / "docs"
COMMANDS = typer.main.get_command(app).commands
OFFLINE = {
    "commands.md": "demo init analyze simulate",
    "planning.md": "plan srm",
    "spec.md": "schema",
    "aa.md": "aa",
    "designs.md": "design",
    "history.md": "history",
    "assignment.md": "config",
    "starting.md": "salt",
}
ON_A_SERVER = {
    "server.md": "serve keys apply flag status list report explain audit erase backup restore",
    "starting.md": "templates gates approve start restart cancel",
    "running.md": "share pause resume stop ship replicate refresh looks correct note decide timeline",
    "alerts.md": "alerts",
    "health.md": "health",
    "web.md": "people invite",
    "deployment.md": "move",
}
FURTHER = {
    "design": ("factors.md", "bandits.md", "clusters.md", "switchbacks.md"),
    "simulate": ("designs.md",),
    "analyze": ("factors.md", "methods.md", "databases.md"),
    "plan": ("clusters.md",),
    "serve": ("deployment.md",),
}
PAGES = {
    name: (overview, page, *FURTHER.get(name, ()))
    for overview, pages in [("commands.md", OFFLINE), ("server.md", ON_A_SERVER)]
    for page, names in pages.items()
    for name in names.split()
}


@pytest.mark.parametrize("name", COMMANDS)
def test_every_option_is_in_the_manual(name):
    text = "".join((DOCS / page).read_text(encoding="utf-8") for page in (*PAGES[name], "commands.md"))
    assert f"twyman {name}" in text
    commands = getattr(COMMANDS[name], "commands", {name: COMMANDS[name]}).values()
    options = {
        flag for command in commands for parameter in command.params for flag in parameter.opts if flag.startswith("--")
    }
    assert options <= set(re.findall(r"--[a-z-]+", text))


def test_simulated_harm_is_found(tmp_path):
    assert run("simulate", "shop", "--lift", "-30%", "--units", "20000", cwd=tmp_path).returncode == 0
    assert "ABORT" in run("analyze", "shop", cwd=tmp_path).stdout


def test_a_lift_that_could_be_read_two_ways_is_refused(tmp_path):
    done = run("simulate", "shop", "--lift", "2", cwd=tmp_path)
    assert done.returncode == 2 and "--lift" in done.stderr and not list(tmp_path.iterdir())
