"""The `twyman` command in this process, which spares a test the second or more that its imports take.

`server.running.twyman` starts a real process, for a test that is about one.
"""

import io
import os
import sys
from contextlib import chdir, redirect_stderr, redirect_stdout
from subprocess import CompletedProcess
from unittest.mock import patch

import pytest

from twyman import cli


def run(*arguments, cwd="."):
    """Answers as `subprocess.run` does. Nothing of the developer's may point a command at another server."""
    command, out, err = ["twyman", *map(str, arguments)], io.StringIO(), io.StringIO()
    variables = {name: value for name, value in os.environ.items() if not name.startswith("TWYMAN_")}
    with (
        patch.dict(os.environ, variables, clear=True),
        patch.object(sys, "argv", command),
        patch.object(cli, "gc"),  # its tuning is for a process that is about to end
        chdir(cwd),
        redirect_stdout(out),
        redirect_stderr(err),
        pytest.raises(SystemExit) as stopped,
    ):
        cli.main()
    return CompletedProcess(command, stopped.value.code, out.getvalue(), err.getvalue())
