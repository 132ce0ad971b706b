"""Installed outside the checkout, from a wheel or from a git URL, the demo runs."""

import os
import shutil
import subprocess
import sys
import venv
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]
# Nothing may lead Python or git back to the checkout.
ENVIRONMENT = {name: value for name, value in os.environ.items() if not name.startswith(("PYTHONPATH", "GIT_"))}


def run(*command, cwd):
    done = subprocess.run(command, cwd=cwd, env=ENVIRONMENT, capture_output=True, text=True, timeout=900)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


@pytest.fixture
def source(tmp_path):
    """What a clone would hold if the work in the checkout were committed."""
    copy = tmp_path / "source"
    for name in ["src", "sdk/python", "sdk/js"]:
        shutil.copytree(ROOT / name, copy / name, ignore=shutil.ignore_patterns("__pycache__"))
    for name in ["pyproject.toml", "README.md", "LICENSE", ".gitignore"]:
        shutil.copy(ROOT / name, copy)
    return copy


def wheel(source):
    run(sys.executable, "-m", "build", cwd=source)  # by way of the sdist, so that is complete too
    [built] = (source / "dist").glob("*.whl")
    return built


def git_url(source):
    author = ["-c", "user.name=Test", "-c", "user.email=test@example.org", "-c", "commit.gpgsign=false"]
    for arguments in (["init"], ["add", "."], [*author, "commit", "--no-verify", "--message", "Test"]):
        run("git", *arguments, cwd=source)
    return f"git+{source.as_uri()}"


@pytest.fixture(scope="module")
def fresh(tmp_path_factory):
    """Both installs share it, so that the dependencies are unpacked once."""
    folder = tmp_path_factory.mktemp("venv")
    venv.create(folder, symlinks=True)
    yield folder
    shutil.rmtree(folder)  # hundreds of megabytes that pytest would keep


@pytest.mark.xdist_group("install")
@pytest.mark.parametrize("package", [wheel, git_url])
def test_the_demo_runs_from_a_fresh_install(package, source, fresh, tmp_path):
    elsewhere = tmp_path / "elsewhere"
    elsewhere.mkdir()
    # Borrowing this environment's pip, and compiling only what is imported, saves most of the time.
    pip = [sys.executable, "-m", "pip", "--python", fresh / "bin" / "python"]
    run(*pip, "uninstall", "--yes", "twyman", cwd=elsewhere)
    run(*pip, "install", "--no-compile", "--constraint", ROOT / "constraints.txt", package(source), cwd=elsewhere)
    shutil.rmtree(source)

    scorecards = run(fresh / "bin" / "twyman", "demo", cwd=elsewhere).lower()

    assert "ship" in scorecards and "invalid" in scorecards
    assert len(list(elsewhere.rglob("*.html"))) >= 2
