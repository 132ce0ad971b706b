"""A mismatch abort hides everything that was computed from the outcomes."""

from dataclasses import replace

import pytest

import twyman
from analysis.support import START, bell, table
from twyman.lifecycle.course import Incident
from twyman.render import document
from twyman.scorecard import Finding
from twyman.service import aborted

MISMATCH = Incident("mismatch", "B", None, "B had too few units.", START)
SECTIONS = ["effects", "factorial", "surface", "bandit", "clusters", "pairs", "switchback", "tests"]


@pytest.fixture(scope="module")
def card():
    rows = table(A={"x": bell(400, 10)}, B={"x": bell(400, 10.7531)})
    return twyman.analyze(rows, control="A", oec="x", omnibus=True)


def test_a_blocked_scorecard_has_no_figure_of_an_effect(card):
    told = Finding("data_quality", "warn", "resets rose by 0.7531.")
    card = replace(card, findings=(*card.findings, told), notes=("x rose by 0.7531.",))
    assert card.tests and "0.753" in document.to_json(card)
    hidden = aborted.with_aborts(card, [MISMATCH], reveal=False)
    assert hidden.blocked and hidden.units == card.units and "0.753" not in document.to_json(hidden)
    assert {each.check for each in hidden.findings} == {each.check for each in card.findings}
    shown = aborted.with_aborts(card, [MISMATCH], reveal=True)
    assert shown.blocked and (shown.results, shown.tests) == (card.results, card.tests) and told in shown.findings


@pytest.mark.parametrize("section", SECTIONS)
def test_every_design_s_section_is_hidden(card, section):
    assert not getattr(aborted.overtaken(replace(card, **{section: "figures"}), [MISMATCH]), section)
