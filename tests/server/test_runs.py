"""Starting, widening, stopping, restarting and shipping."""

import random
from contextlib import suppress

import pytest

from server.support import KIM, UNITS, applied, assignments
from twyman.errors import InputError
from twyman.service import experiments, launch
from twyman.service.live import Live
from twyman.service.refusals import ConflictError, NotFoundError
from twyman.service.status import status


def test_a_start_records_its_time_and_a_plan_and_serves_everyone(platform, clock):
    applied(platform, start="2020-01-01", phases=[{"start": "2020-02-01", "weights": {"control": 9, "green": 1}}])
    assert assignments(platform) == {}
    launch.start(platform, KIM, "checkout", reason="The plan is agreed")
    found = status(platform, "production", "checkout")
    assert (found.state, found.start, found.planned_days, found.share) == ("running", clock.now, 14, 1)
    assert len(assignments(platform)) == len(UNITS) and any("are ignored" in note for note in found.notes)
    [entry] = platform.audit_log("production", limit=1)
    assert (entry.actor, entry.action, entry.reason, entry.time) == ("kim", "start", "The plan is agreed", clock.now)


def test_repeating_a_command_changes_nothing(platform, clock):
    applied(platform)
    for command in (launch.start, experiments.stop):
        command(platform, KIM, "checkout")
        before = status(platform, "production", "checkout")
        clock.advance(hours=1)
        command(platform, KIM, "checkout")
        assert status(platform, "production", "checkout") == before


def test_commands_out_of_turn_name_the_right_one(platform):
    applied(platform)
    with pytest.raises(NotFoundError, match="Did you mean 'checkout'"):
        launch.start(platform, KIM, "chekout")
    with pytest.raises(ConflictError, match="twyman start checkout"):
        experiments.stop(platform, KIM, "checkout")
    launch.start(platform, KIM, "checkout")
    with pytest.raises(ConflictError, match="restart checkout --share 10%"):
        experiments.set_share(platform, KIM, "checkout", 0.1)
    with pytest.raises(InputError, match="Did you mean 'green'"):
        experiments.ship(platform, KIM, "checkout", variant="gren")
    experiments.stop(platform, KIM, "checkout")
    with pytest.raises(ConflictError, match="twyman restart checkout"):
        launch.start(platform, KIM, "checkout")


def test_a_ramp_begins_at_its_first_step_and_a_share_ends_the_warm_up(platform):
    applied(platform, ramp=[{"targeting": {"staff": True}}, {"share": "10%"}, {"share": "100%"}])
    launch.start(platform, KIM, "checkout")
    assert assignments(platform) == {} and len(assignments(platform, attributes={"staff": True})) == len(UNITS)
    experiments.set_share(platform, KIM, "checkout", 0.1)
    assert 40 < len(assignments(platform)) < 160


def test_a_restart_splits_anew(platform):
    applied(platform)
    launch.start(platform, KIM, "checkout")
    before = assignments(platform)
    launch.restart(platform, KIM, "checkout")
    assert 400 < len(before.items() & assignments(platform).items()) < 600
    assert [each.end is not None for each in status(platform, "production", "checkout").earlier_runs] == [True]


def test_a_winner_reaches_everyone_until_it_is_taken_back(platform):
    applied(platform)
    live = Live(platform)
    launch.start(platform, KIM, "checkout")
    for command, variant in [(experiments.ship, "green"), (experiments.stop, "control")]:
        command(platform, KIM, "checkout")
        rules = live.editions["production"].full.rules
        assert {rules.evaluate("checkout", unit).variant for unit in UNITS} == {variant}


def test_a_layer_gives_out_only_the_room_that_it_has(platform):
    other = {"variants": {"a": 1, "b": 1}, "control": "a", "oec": "bought", "layer": "home", "traffic": "60%"}
    applied(platform, layer="home", traffic="50%", experiments__other=other)
    launch.start(platform, KIM, "checkout")
    with pytest.raises(ConflictError, match="checkout left 50%"):
        launch.start(platform, KIM, "other")
    experiments.stop(platform, KIM, "checkout")
    launch.start(platform, KIM, "other")
    assert 500 < len(assignments(platform, "other")) < 700


def test_a_holdout_takes_no_unit_from_a_running_experiment(platform):
    def define(traffic):
        applied(
            platform,
            holdout="year",
            experiments__year={"variants": {"a": 1, "b": 1}, "control": "a", "oec": "bought", "traffic": traffic},
        )

    define("20%")
    launch.start(platform, KIM, "year", share=0.5)
    launch.start(platform, KIM, "checkout")
    for command in (
        lambda: launch.restart(platform, KIM, "year"),
        lambda: experiments.set_share(platform, KIM, "year", 1),
        lambda: define("30%"),
    ):
        with pytest.raises(ConflictError, match="holdout of checkout"):
            command()
    assert 900 < len(assignments(platform)) < len(UNITS)


def test_no_series_of_commands_moves_an_enrolled_unit_or_shares_a_layer(platform):
    draw, names = random.Random(0), ["e0", "e1", "e2"]
    traffic = dict.fromkeys(names, 20)
    enrolled = {}

    def define(**raised):
        entry = {"variants": {"a": 1, "b": 1}, "control": "a", "oec": "bought", "layer": "home"}
        wanted = traffic | raised
        applied(platform, **{f"experiments__{key}": entry | {"traffic": f"{wanted[key]}%"} for key in names})
        traffic.update(raised)

    commands = [
        lambda key: define(**{key: draw.randrange(10, 60)}),
        lambda key: experiments.set_share(platform, KIM, key, draw.uniform(0.1, 1)),
    ] * 2 + [
        lambda key: launch.start(platform, KIM, key, share=0.3),
        lambda key: launch.restart(platform, KIM, key, share=0.3),
        lambda key: draw.choice([experiments.stop, experiments.ship])(platform, KIM, key),
    ]
    define()
    for _ in range(80):
        with suppress(ConflictError):
            draw.choice(commands)(draw.choice(names))
        running = {key: run for key, run in platform.workspace("production").runs.items() if run.is_running}
        now = {(key, run.served.version): assignments(platform, key) for key, run in running.items()}
        assert all(enrolled.get(run, {}).items() <= units.items() for run, units in now.items())
        assert sum(map(len, now.values())) == len({unit for units in now.values() for unit in units})
        enrolled |= now
    assert len(enrolled) > 5
