"""Plans and gates that hold for the test that will really be made."""

import numpy as np
import pytest
from scipy.special import ndtri

from twyman.analysis.planning import sizing
from twyman.analysis.planning.options import Options
from twyman.analysis.planning.sizing import Noise, Question
from twyman.designs.rehearsal import conversions, play
from twyman.lifecycle import gates
from twyman.spec.experiment import Experiment

RATE, LIFT, BATCHES = 0.2, 0.05, 14


def planned(arms, **keys):
    variants = dict.fromkeys("ABCD"[:arms], 1)
    return Experiment.model_validate({"variants": variants, "control": "A", "oec": "bought", "duration": "14d"} | keys)


@pytest.mark.parametrize("arms", [2, 4])
def test_a_bandit_has_the_power_that_its_plan_promises(arms):
    rules = Options(fixed=True).rules(planned(arms, design={"kind": "bandit"}))
    question, noise = Question(rules, "oec", LIFT), Noise(RATE, (1 - RATE) / RATE)
    units = next(n for n in range(10_000, 10**6, 2000) if question.point(noise, n, None).power >= 0.8)
    rates, rng = np.full((BATCHES, arms), RATE), np.random.default_rng(1)
    rates[:, 1] *= 1 + LIFT
    played = play(rng, conversions(rng, rates), np.full(BATCHES, units // BATCHES), arms, 200, rules.floor)
    assert 0.77 < np.mean(played.compared().z[:, 0, 0] > -ndtri(0.025 / (arms - 1))) < 0.96
    assert "its floor of 10%" in sizing.rule_notes(rules)[0]


def test_a_plan_that_ends_before_its_first_look_fails_the_power_gate():
    gate = gates.power(planned(2, duration="3d"), None)
    assert gate.status == "failed" and "7d or more" in gate.message
