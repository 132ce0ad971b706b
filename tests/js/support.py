"""Real Node."""

import json
import os
import shutil
import subprocess
from pathlib import Path

import pytest

SDK = Path(__file__).parents[2] / "sdk" / "js"


def node(script, given=None):
    """Runs a module that has `given` and the SDK's names, and returns what it passes to `show`."""
    if not shutil.which("node"):
        pytest.skip("node is not on PATH")
    start = """
        import assert from "node:assert/strict";
        import { CacheStore, Client } from "./src/index.js";
        const given = JSON.parse((await import("node:fs")).readFileSync(0, "utf8"));
        const show = (value) => console.log(JSON.stringify(value));
        const until = async (test) => { while (!test()) await new Promise((done) => setTimeout(done, 5)); };
    """
    command = ["node", "--input-type=module", "--eval", start + script]
    plain = {name: value for name, value in os.environ.items() if not name.startswith("NODE_")}
    done = subprocess.run(
        command, input=json.dumps(given), cwd=SDK, env=plain, capture_output=True, text=True, timeout=60
    )
    assert done.returncode == 0, done.stderr
    return json.loads(done.stdout or "null")
