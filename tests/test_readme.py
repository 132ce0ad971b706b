"""The examples of the README and of the getting-started page run, and print what they show."""

import json
import os
import re
import socket
import subprocess
import sys
from pathlib import Path

ROOT = Path(__file__).parents[1]
README, GUIDE = ROOT / "README.md", ROOT / "docs/getting-started.md"
ENVIRONMENT = os.environ | {"PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}", "PYTHONUTF8": "1"}
INSTALL = "pip install .\n"  # test_install.py covers it


def blocks(page):
    return re.findall(r"^```(\w+)\n(.*?)^```", page.read_text(encoding="utf-8"), re.MULTILINE | re.DOTALL)


def run(language, code, folder):
    command = ["sh", "-ec", code] if language == "sh" else [sys.executable, "-c", code]
    done = subprocess.run(command, cwd=folder, env=ENVIRONMENT, capture_output=True, encoding="utf-8")
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout + done.stderr


def assert_shown(shown, output):
    """In order, whatever the spacing. A line of `...` stands for any lines."""
    rest = " ".join(output.split())
    for part in re.split(r"^\.\.\.\n", shown, flags=re.MULTILINE):
        words = " ".join(part.split())
        assert words in rest, f"The page shows:\n{part}\nThe output is:\n{output}"
        rest = rest.partition(words)[2] if words else rest


def uncomment(lines, spec):
    text = spec.read_text(encoding="utf-8")
    for line in map(str.strip, lines.splitlines()):
        assert f"# {line}" in text
        text = text.replace(f"# {line}", line)
    spec.write_text(text, encoding="utf-8")


def follow(steps, folder):
    output = ""
    for language, code in steps:
        if language == "text":
            assert_shown(code, output)
        elif language == "yaml":
            uncomment(code, folder / "twyman.yaml")
        elif language == "csv":
            header = (folder / "results.csv").read_text().partition("\n")[0]
            assert set(code.partition("\n")[0].split(",")) <= set(header.split(","))
        elif code != INSTALL:
            output = run(language, code, folder)


def test_the_readme(tmp_path):
    run(*blocks(GUIDE)[0], tmp_path)  # the guide's table stands in for the reader's own
    follow(blocks(README)[:-3], tmp_path)
    assert (tmp_path / "report.html").exists()


def test_the_readme_on_a_server(tmp_path):
    (_, spec), (_, commands), (_, application) = blocks(README)[-3:]
    (tmp_path / "twyman.yaml").write_text(spec)
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    (tmp_path / "application.py").write_text(application.replace("8080", str(port)))
    commands = commands.replace(" &", f" --port {port} &\ntrap 'kill $!' EXIT")
    commands = commands.replace("twyman apply", "twyman list || twyman list || true\ntwyman apply")  # on a busy machine
    script = f"""export TWYMAN_URL=http://127.0.0.1:{port}
{commands}
python application.py
twyman report new-checkout --json"""
    units = json.loads(re.search(r'"units": (\{.*?\})', run("sh", script, tmp_path))[1])
    assert sum(units.values()) == 1


def test_getting_started(tmp_path):
    follow(blocks(GUIDE), tmp_path)


def test_the_readme_lists_every_page():
    text = README.read_text(encoding="utf-8")
    assert [page.name for page in (ROOT / "docs").glob("*.md") if f"(docs/{page.name})" not in text] == []
