"""The peers' own virtual environment. tea-tasting needs a newer Python than Twyman does."""

import shutil
import subprocess
import sys
from collections.abc import Iterator
from pathlib import Path

_REQUIREMENTS = Path(__file__).with_name("peer-requirements.txt")
_VENV = Path(__file__).parents[1] / ".venv-peer"
_IS_NEW_ENOUGH = "import sys; sys.exit(sys.version_info < (3, 12))"


def peer_python(base: str | None) -> Path:
    """The environment's interpreter. It is set up on first use, from `base` or a Python found here."""
    python, installed = _VENV / "bin" / "python", _VENV / _REQUIREMENTS.name
    if base or not (python.exists() and installed.exists() and installed.read_text() == _REQUIREMENTS.read_text()):
        print(f"Installing the peers in {_VENV}", file=sys.stderr)
        subprocess.run([_new_enough_python(base), "-m", "venv", "--clear", _VENV], check=True)
        install = ["install", "--quiet", "--disable-pip-version-check", "--requirement", str(_REQUIREMENTS)]
        subprocess.run([python, "-m", "pip", *install], check=True)
        shutil.copy(_REQUIREMENTS, installed)
    return python


def _new_enough_python(base: str | None) -> str:
    for name in [base] if base else _candidates():
        # A pyenv shim is on PATH even when it cannot run.
        if shutil.which(name) and not subprocess.run([name, "-c", _IS_NEW_ENOUGH], capture_output=True).returncode:
            return name
    cause = f"{base} is not one" if base else "none was found"
    sys.exit(
        f"The peer, tea-tasting 2, needs Python 3.12 or later, and {cause}. "
        "Install one on PATH or with pyenv, or name it: make bench ARGS='--peer-python PATH'"
    )


def _candidates() -> Iterator[str]:
    yield sys.executable
    yield from (f"python3.{minor}" for minor in range(12, 20))
    yield "python3"
    if shutil.which("pyenv"):
        root = subprocess.run(["pyenv", "root"], capture_output=True, text=True).stdout.strip()
        yield from sorted(str(path) for path in Path(root).glob("versions/3.*/bin/python"))
