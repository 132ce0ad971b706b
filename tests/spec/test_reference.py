"""The manual lists every key of a spec, and no others."""

import re
from collections import defaultdict
from pathlib import Path

import pytest

from twyman.spec.explain import kinds, models_in
from twyman.spec.project import Project

DOCS = Path(__file__).parents[2] / "docs"
PAGE = (DOCS / "spec.md").read_text(encoding="utf-8")
MANUAL = "".join(page.read_text(encoding="utf-8") for page in sorted(DOCS.glob("*.md")))
SECTIONS = defaultdict(str)
for heading, section in re.findall(r"^## (.+)\n((?:(?!## ).*\n)*)", MANUAL, re.MULTILINE):
    SECTIONS[heading] += section


def keys_by_section(models, heading="Top level"):
    """A key that holds further keys has a section of its own, named after it."""
    fields = {key: field for model in models for key, field in model.model_fields.items()}
    yield heading, set(fields)
    for key, field in fields.items():
        if inner := models_in(field.annotation):
            yield from keys_by_section(inner, f"`{key}`")


def listed_in(heading, column):
    """The names in the first column of the section's tables that have this header."""
    tables = re.findall(rf"^\| {column} \|.*\n((?:\|.*\n)+)", SECTIONS[heading], re.MULTILINE)
    cells = re.findall(r"^\| ((?:`\w+`,? )+)\|", "".join(tables), re.MULTILINE)
    return set(re.findall(r"\w+", "".join(cells)))


@pytest.mark.parametrize(("heading", "keys"), list(keys_by_section([Project])))
def test_each_key_has_a_row(heading, keys):
    shared = listed_in("Reading files", "Key") if "(#reading-files)" in SECTIONS[heading] else set()
    assert listed_in(heading, "Key") | shared == keys


def test_each_kind_has_a_row():
    assert listed_in("`metrics`", "Kind") == set(kinds())


def test_the_example_loads(loaded):
    example = re.search(r"```yaml\n(.*?)```", PAGE, re.DOTALL)[1]
    assert {metric.kind for metric in loaded(example).project.metrics.values()} == set(kinds())
