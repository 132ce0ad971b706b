"""docs/checks.md covers every check."""

import re
from pathlib import Path

from twyman.checks import CHECKS
from twyman.simulate import FAULTS

PAGE = (Path(__file__).parents[2] / "docs" / "checks.md").read_text(encoding="utf-8")


def test_each_check_has_a_row_and_a_section_in_their_order():
    assert re.findall(r"^\| \[`(\w+)`\]", PAGE, re.MULTILINE) == list(CHECKS)
    assert re.findall(r"^## `(\w+)`", PAGE, re.MULTILINE) == list(CHECKS)


def test_each_fault_has_its_command():
    assert set(re.findall(r"--fault (\w+)", PAGE)) == set(FAULTS)
