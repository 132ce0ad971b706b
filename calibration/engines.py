"""The comparisons of PostgreSQL and Spark with DuckDB, with those that are too slow for the test suite."""

import os
import subprocess
import sys
from collections.abc import Iterator
from pathlib import Path
from tempfile import TemporaryDirectory
from xml.etree import ElementTree

from numpy.random import Generator

from calibration.tables import Figure, Row, Table, Target

_TESTS = Path(__file__).parent.parent / "tests" / "portability"


def run(_: Generator, __: int) -> Iterator[Table]:
    """The cases are fixed, so neither the seed nor the number of runs matters."""
    with TemporaryDirectory() as scratch:
        results = Path(scratch, "results.xml")
        command = [sys.executable, "-m", "pytest", "-q", str(_TESTS), f"--junitxml={results}"]
        subprocess.run(command, env=os.environ | {"TWYMAN_SLOW_ENGINES": "1"}, stdout=sys.stderr, check=False)
        cases = list(ElementTree.parse(results).iter("testcase"))
    outcomes: dict[str, list[bool]] = {}
    for case in cases:
        has_passed = not any(each.tag in ("failure", "error", "skipped") for each in case)
        outcomes.setdefault(case.get("classname", "").rpartition("test_")[2], []).append(has_passed)
    rows = [
        Row(name, Figure(sum(passed) / len(passed), 0, ".0%"), Target("all", least=1), [str(len(passed))])
        for name, passed in outcomes.items()
    ]
    yield Table("PostgreSQL and Spark against DuckDB", ["Tests", "Passed", "Cases"], rows)
