"""The manual's links resolve, its reference is whole, and its how-to pages run."""

import inspect
import re
import shutil
import socket

import pyarrow.parquet as pq
from typer.testing import CliRunner

import twyman
from test_readme import README, ROOT, assert_shown, blocks, follow, run
from twyman.cli import app
from twyman.server import rest_health, rest_launch, rest_routes, rest_runs

DOCS = ROOT / "docs"
PAGES = [README, *sorted(DOCS.glob("*.md")), *ROOT.glob("examples/*/README.md"), *ROOT.glob("sdk/*/README.md")]


def prose(page):
    return re.sub(r"(?ms)^```.*?^```", "", page.read_text(encoding="utf-8"))


def anchors(page):
    """As GitHub makes them."""
    headings = re.findall(r"(?m)^#+ (.+)", prose(page))
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


def test_every_link_and_anchor_resolves():
    broken = []
    for page in PAGES:
        for path, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", prose(page)):
            target = page.parent / path if path else page
            if not target.exists() or (anchor and anchor not in anchors(target)):
                broken.append(f"{page.name}: {path}#{anchor}")
    assert broken == []


def test_every_rest_route_is_named():
    """By its last fixed word, since the tables shorten the routes of one thing."""
    named = set(re.findall(r"/(\w+)", " ".join(re.findall(r"`([^`\n]+)`", "".join(map(prose, PAGES))))))
    paths = [route.path for part in (rest_health, rest_launch, rest_routes, rest_runs) for route in part.router.routes]
    assert paths and [path for path in paths if re.findall(r"/(\w+)", path)[-1] not in named] == []


def test_the_python_page_names_the_whole_interface():
    named = set(re.findall(r"`(?:twyman\.)?(\w+)", prose(DOCS / "python.md")))
    methods = {name for name, each in vars(twyman.Report).items() if inspect.isfunction(each) and name[0] != "_"}
    arguments = set(inspect.signature(twyman.analyze).parameters) - {"options"}
    assert {*twyman.__all__, *methods, *arguments} - named == set()


def test_the_python_page_analyses_frames(tmp_path):
    assert CliRunner().invoke(app, ["simulate", str(tmp_path), "--units", "1000"]).exit_code == 0
    names = {name: pq.read_table(tmp_path / f"{name}.parquet") for name in ("exposures", "events")}
    exec(blocks(DOCS / "python.md")[1][1], {"twyman": twyman}, names)
    assert names["report"].result("bought").raw.control > 0


def test_the_figures_of_another_tool_are_reconciled(tmp_path):
    shutil.copytree(ROOT / "examples/moving", tmp_path, dirs_exist_ok=True)
    (_, spec), *steps = blocks(DOCS / "moving.md")
    assert spec == (tmp_path / "twyman.yaml").read_text()
    follow(steps, tmp_path)
    by_hand, raw = (re.search(rf"(?m)^{step} +(.*)", steps[-1][1])[1] for step in ("a closed window", "raw"))
    assert by_hand == raw


def test_an_empty_server_is_taken_to_a_decision(tmp_path):
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    script, shown = [f"export TWYMAN_URL=http://127.0.0.1:{port}"], []
    for language, code in blocks(DOCS / "first-experiment.md"):
        if language == "yaml":
            (tmp_path / "twyman.yaml").write_text(code)
            script.append("twyman list || twyman list || true")  # a busy machine starts the server slowly
        elif language == "python":
            (tmp_path / "application.py").write_text(code.replace("8080", str(port)))
            script.append("python application.py")
        elif language == "sh":
            script.append(code.replace(" &", f" --port {port} &\ntrap 'kill $!' EXIT"))
        else:
            shown.append(code)
    assert_shown("...\n".join(shown), run("sh", "\n".join(script), tmp_path))
