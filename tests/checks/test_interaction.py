import numpy as np
import pandas as pd
import pytest

from analysis.support import at, finding
from checks.groups import of_logs, spending, users

NAME = "interaction"


def other(frame, name, is_on):
    return frame.assign(experiment=name, variant=np.where(is_on, "on", "off"))


def log(frame, *others):
    return pd.concat([frame.assign(experiment="trial"), *others], ignore_index=True)


def coin(frame, rng):
    return rng.random(len(frame)) < 0.5


def test_it_needs_another_experiment():
    assert finding(of_logs(log(users(1, 300)[0])), NAME).status == "skipped"


@pytest.mark.parametrize("combined", [lambda a, b: 10 * (1 + 0.4 * a) * (1 + 0.4 * b), lambda a, b: 10 + 4 * a + 4 * b])
def test_effects_that_add_or_multiply_pass(combined):
    frame, rng = users(2)
    on = coin(frame, rng)
    happened = spending(frame, rng, combined(frame["variant"] == "B", on))
    found = finding(of_logs(log(frame, other(frame, "banner", on)), happened), NAME)
    assert (found.status, found.count) == ("pass", 1)


def test_a_clash_is_found_among_fifty_experiments():
    frame, rng = users(3, 4000)
    states = {f"test{n}": coin(frame, rng) for n in range(50)}
    clash = states["test37"] & (frame["variant"] == "B")
    happened = spending(frame, rng, np.where(clash, 7, 10))
    others = [other(frame, name, on)[rng.random(len(frame)) < 0.8] for name, on in states.items()]
    report = of_logs(
        log(frame, *others),
        happened,
        metrics={"spend": {"kind": "sum", "value": "amount", "cap": "none"}},
        pre_period=0,
    )
    found = finding(report, NAME)
    assert (found.status, found.metric, found.variant) == ("warn", "spend", "B") and "test37" in found.message
    shared = happened["amount"][others[37].index].groupby([others[37]["variant"], frame["variant"]]).mean()
    assert found.chart.lines[0].values == pytest.approx([shared[v, "B"] / shared[v, "A"] - 1 for v in ("off", "on")])


def test_a_count_of_distinct_values_is_crossed_with_another_experiment():
    frame, rng = users(8, 2000)
    seen = log(frame, other(frame, "banner", coin(frame, rng)))
    happened = spending(frame, rng, 10).sample(frac=2, replace=True, random_state=1)
    happened["page"] = rng.integers(0, 5, len(happened))
    found = finding(of_logs(seen, happened, {"pages": {"kind": "distinct", "value": "page"}}), NAME)
    assert (found.status, found.count) == ("pass", 1)


def test_a_shared_salt_is_dependent_assignment():
    frame, rng = users(4)
    seen = log(frame, other(frame, "copycat", frame["variant"] == "B"), other(frame, "fair", coin(frame, rng)))
    found = finding(of_logs(seen), NAME)
    assert "not independent of the experiment copycat" in found.message and "100% of B" in found.message


def test_two_ramps_at_the_same_time_are_independent_within_a_phase():
    frame, rng = users(5)
    chance = np.where(frame["timestamp"] >= at(days=3), 0.5, 0.1)
    frame["variant"] = np.where(rng.random(len(frame)) < chance, "B", "A")
    seen = log(frame, other(frame, "banner", rng.random(len(frame)) < chance))
    phases = [{"start": at(days=3), "weights": {"A": 1, "B": 1}}]
    assert finding(of_logs(seen, variants={"A": 9, "B": 1}, phases=phases), NAME).status == "pass"


def test_other_layers_and_other_times_do_not_count():
    frame, _ = users(6, 2000)
    copied = frame["variant"] == "B"
    seen = log(
        frame,
        other(frame, "layer", copied).assign(user_id=frame["user_id"] + "x"),
        other(frame, "past", copied).assign(timestamp=at(days=-30)),
        other(frame, "future", copied).assign(timestamp=at(days=30)),
    )
    found = finding(of_logs(seen), NAME)
    assert (found.status, found.count) == ("pass", 0)


def test_where_picks_this_experiments_rows_alone():
    frame, _ = users(7, 2000)
    seen = log(frame.assign(run=2), other(frame, "copycat", frame["variant"] == "B").assign(run=1))
    assert finding(of_logs(seen, project={"exposures": {"where": "run = 2"}}), NAME).status == "warn"
