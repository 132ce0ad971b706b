"""For a small job most of the time is imports, so each command loads only what it uses."""

import subprocess
import sys

import pytest

PROGRAM = """
import sys
from twyman.cli import main
try:
    main()
finally:
    print(*sys.modules, file=sys.stderr)
"""
NEVER = "pandas pyarrow scipy.stats jinja2 httpx sqlalchemy ruamel twyman.service twyman.server twyman.store"
LOGS = "twyman.analysis.logs twyman.analysis.probes.of_logs twyman.spec.load"
OTHER_JOBS = "twyman.analysis.history twyman.analysis.aa twyman.cli.launch twyman.cli.serve"
OTHER_INPUTS = "twyman.engines.inputs.workbook twyman.engines.inputs.json_rows twyman.analysis.summary_study"
DESIGNS = "twyman.render.designs.factorial twyman.analysis.designs.factorial twyman.stats.factors"
ENGINE = "duckdb sqlglot twyman.checks"


@pytest.mark.parametrize(
    ("arguments", "needed", "unwanted"),
    [
        ("--help", "twyman.cli.serve", "numpy scipy duckdb sqlglot twyman.scorecard"),
        ("analyze t.csv", "duckdb", f"{LOGS} {OTHER_JOBS} {OTHER_INPUTS} {DESIGNS} twyman.analysis.planning"),
        ("srm 500 510", "twyman.stats.srm", f"{LOGS} {OTHER_JOBS} {ENGINE}"),
        ("plan --baseline 0.05 --mde 5%", "twyman.stats.power", f"{LOGS} {OTHER_JOBS} {ENGINE}"),
    ],
    ids=["help", "table", "srm", "plan"],
)
def test_a_command_imports_only_what_it_uses(tmp_path, arguments, needed, unwanted):
    rows = [f"{n},{'control' if n % 2 else 'treatment'},{n % 7}" for n in range(200)]
    (tmp_path / "t.csv").write_text("\n".join(["user_id,variant,visits", *rows]))
    command = [sys.executable, "-c", PROGRAM, *arguments.split()]
    loaded = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, check=True).stderr.split()
    assert needed in loaded
    assert not {*NEVER.split(), *unwanted.split()} & {*loaded}
