import json
import math
from dataclasses import asdict, fields, replace

import numpy as np
import pytest

from render import cards
from twyman.render.document import to_dict, to_json
from twyman.scorecard import Raw, Scorecard, Units


def test_it_holds_every_field_but_the_sql():
    report = to_dict(cards.healthy())
    assert list(report) == ["schema", *(field.name for field in fields(Scorecard) if field.name != "sql")]
    assert report["schema"] == 1
    assert report["period"] == {"start": "2026-03-02T00:00:00+00:00", "cutoff": "2026-03-16T00:00:00+00:00"}
    assert report["verdicts"]["treatment"]["verdict"] == "ship"


def test_results_are_plain_lists_and_dicts():
    card = cards.healthy()
    assert to_dict(card)["results"] == json.loads(json.dumps([asdict(result) for result in card.results]))


@pytest.mark.parametrize("make", cards.EVERY_KIND)
def test_the_json_is_the_dict_in_ascii(make):
    text = to_json(make())
    assert text.isascii()
    assert json.loads(text) == to_dict(make())


def test_figures_that_are_not_finite_become_null_and_numpy_becomes_plain():
    card = cards.healthy()
    raw = Raw(math.nan, math.inf, np.float64("-inf"), np.float32("nan"), np.float64(0.5))
    estimate = replace(card.results[0].estimate, significant=np.True_, lift_interval=(0.1, math.inf))
    row = replace(card.results[0], raw=raw, estimate=estimate, units=Units(np.int64(3), 4, 0))
    [written] = json.loads(to_json(replace(card, results=(row,))))["results"]
    assert list(written["raw"].values()) == [None, None, None, None, 0.5]
    assert written["estimate"]["lift_interval"] == [0.1, None]
    assert written["estimate"]["significant"] is True
    assert written["units"]["control"] == 3
