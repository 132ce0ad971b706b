"""Random commands, evidence, ticks and crashes never reach an illegal state, nor move an enrolled unit."""

from collections import Counter
from contextlib import suppress
from itertools import count
from unittest.mock import patch

from hypothesis import settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, initialize, invariant, rule, run_state_machine_as_test

from pilot.shop import KEY, spec
from server.support import Clock
from twyman.errors import InputError
from twyman.lifecycle.course import Trouble
from twyman.lifecycle.headline import Headline
from twyman.lifecycle.vitals import Alarm, Vitals
from twyman.scorecard import Verdict
from twyman.service import apply, experiments, launch, status
from twyman.service.autopilot import Autopilot
from twyman.service.live import Live
from twyman.service.platform import Actor, Platform
from twyman.service.scorecards import place_of
from twyman.store import alerts, audit, environments, scorecards
from twyman.store.folder import DataFolder

UNITS = [f"u{n}" for n in range(60)]
TREATMENTS = ["green", "red"]
RAMPS = st.sampled_from(
    [
        [],
        [{"share": "20%", "hold": "10m"}, {"share": "20%"}, {"share": "60%", "hold": "1h"}, {"share": "100%"}],
        [{"targeting": {"staff": True}, "hold": "5m"}, {"share": "10%", "hold": "5m"}, {"share": "50%"}, {}],
    ]
)
RESPONSES = st.dictionaries(
    st.sampled_from(["harm", "mismatch", "too_large", "loss"]), st.sampled_from(["abort", "hold", "alert"])
)
MOVES = {
    "running": {"running", "paused", "stopped", "aborted", "shipped"},
    "paused": {"running", "paused", "stopped", "aborted", "shipped"},
    "stopped": {"stopped", "shipped"},
    "aborted": {"aborted", "shipped"},
    "shipped": {"shipped", "stopped", "aborted"},
}
_numbers = count()


class Crash(BaseException):
    pass


class Lifecycle(RuleBasedStateMachine):
    """It stands in for the watch too."""

    def __init__(self, database):
        super().__init__()
        self.database, self.clock = database, Clock()
        self.actor = Actor("kim", f"test-{next(_numbers)}")
        self.alarms, self.is_silent, self.before, self.arms = {}, False, None, {}
        self.boot()

    def boot(self):
        self.platform = Platform(self.database, clock=self.clock)
        with patch.object(environments, "revisions", self.own_revision):
            self.live = Live(self.platform)
        self.platform.listeners[:] = [self.refresh]
        self.autopilot = Autopilot(self.platform, self.live, self)

    def own_revision(self, connection, every=environments.revisions):
        return {name: each for name, each in every(connection).items() if name == self.actor.environment}

    def refresh(self):
        with patch.object(environments, "revisions", self.own_revision):
            self.live.refresh()

    @property
    def edition(self):
        return self.live.editions[self.actor.environment]

    @property
    def run(self):
        return self.edition.workspace.runs[KEY]

    def vitals(self, _):
        now, version, units = self.clock.now, self.run.served.version, {"control": 500}
        heard, raised = None if self.is_silent else now, self.alarms.get(version, [])
        harms, mismatch = tuple(each for each in raised if each.variant), [each for each in raised if not each.variant]
        return {KEY: Vitals(version, now, units, units, heard, heard, harms, next(iter(mismatch), None))}

    @initialize(ramp=RAMPS, responses=RESPONSES)
    def start(self, ramp, responses):
        self.plan = {"variants": {"control": 2, "green": 1, "red": 1}, "responses": responses}
        self.edit(ramp)
        launch.start(self.platform, self.actor, KEY)

    @rule(ramp=RAMPS)
    def edit(self, ramp):
        apply.apply(self.platform, self.actor, spec(ramp=ramp, **self.plan))

    @rule(name=st.sampled_from(["pause", "resume", "pause", "resume", "stop", "restart", "restart"]))
    def command(self, name):
        with suppress(InputError):
            getattr(launch if name == "restart" else experiments, name)(self.platform, self.actor, KEY)

    @rule(share=st.sampled_from([0.05, 0.3, 0.7, 1]))
    def share(self, share):
        with suppress(InputError):
            experiments.set_share(self.platform, self.actor, KEY, share)

    @rule(variant=st.sampled_from(TREATMENTS))
    def ship(self, variant):
        if self.run.served.share == 1:
            with suppress(InputError):
                experiments.ship(self.platform, self.actor, KEY, variant=variant)

    @rule(variant=st.sampled_from([*TREATMENTS, None]))
    def alarm(self, variant):
        self.alarms.setdefault(self.run.served.version, []).append(Alarm(variant, variant and "failed", "It rose.", 0))

    @rule(trigger=st.sampled_from(["too_large", "loss", "block"]), verdict=st.sampled_from(["continue", "ship"]))
    def scorecard(self, trigger, verdict):
        trouble = Trouble(trigger, None if trigger == "block" else "green", "bought", "It moved.")
        headline = Headline(self.clock.now, {"red": Verdict(verdict, "So.")}, "pass", {}, 0.5, False, (trouble,))
        with self.database.writing() as connection:
            scorecards.save(connection, place_of(self.actor.environment, KEY, self.run), scorecards.Standing(headline))

    @rule(minutes=st.sampled_from([0, 6, 61]), is_silent=st.sampled_from([False, False, True]))
    def tick(self, minutes, is_silent):
        self.clock.advance(minutes=minutes)
        self.is_silent, before = is_silent, self.run
        self.autopilot.guard()
        self.autopilot.steer()
        run = self.run
        if not before.is_running:
            assert run == before
        if is_silent or run.served.paused or run.course.holds:
            assert (run.served.share, run.is_warming_up and run.is_running) == (
                before.served.share,
                before.is_warming_up and run.is_running,
            )
        if run.is_running and self.plan["responses"].get("harm", "abort") == "abort":
            assert {each.variant for each in self.vitals(None)[KEY].harms} <= set(run.served.aborted)

    @rule(minutes=st.sampled_from([0, 61]), is_committed=st.booleans())
    def crash(self, minutes, is_committed):
        """Inside a move's transaction, or just after it."""

        def die(*_):
            raise Crash

        self.clock.advance(minutes=minutes)
        with suppress(Crash), patch.object(*((self.live, "refresh") if is_committed else (audit, "add")), die):
            self.autopilot.steer()
        self.boot()

    @invariant()
    def is_legal(self):
        run, before = self.run, self.before
        assert self.autopilot.errors == 0
        assert (run.ended_at is None) == run.is_running
        assert run.served.paused == (run.is_running and run.course.paused_since is not None)
        assert run.served.winner not in run.served.aborted and (run.treatments or not run.is_running)
        assert sorted(each.variant for each in run.course.aborts) == sorted(set(run.served.aborted))
        assert len(run.course.heard) == len(set(run.course.heard))
        assert status.status(self.platform, self.actor.environment, KEY, self.autopilot).state == run.state
        if before and before.served.version == run.served.version:
            assert run.state in MOVES[before.state] and run.served.salt == before.served.salt
            assert set(before.served.aborted) <= set(run.served.aborted)
            assert not before.measured_from or run.measured_from == before.measured_from
        self.before = run

    @invariant()
    def no_enrolled_unit_moves(self):
        run = self.run
        arms = self.arms.setdefault(run.served.version, {})
        for unit in UNITS:
            got = self.edition.full.rules.evaluate(KEY, unit, {"staff": True})
            if run.state == "shipped":
                assert (got.variant, got.enrolled) == (run.served.winner, False)
            elif run.state != "running" or arms.get(unit) in run.served.aborted:
                assert (got.variant, got.enrolled) == ("control", False)
            elif unit in arms:
                assert (got.variant, got.enrolled, got.warm_up) == (arms[unit], True, False)
            elif got.enrolled and not got.warm_up:
                arms[unit] = got.variant

    def teardown(self):
        """Each thing that was answered has one audit entry and one alert."""
        entries = self.platform.audit_log(self.actor.environment, limit=1000)
        answers = [each for each in entries if each.action in ("abort", "hold", "alert", "stall", "verdict")]
        with self.database.reading() as connection:
            sent = alerts.newest(connection, self.actor.environment, KEY, only_failed=False, limit=1000, skip=0)
        assert len(sent) == len(answers)
        if self.before:
            assert Counter(each.detail["run"] for each in answers)[self.run.served.version] == len(
                self.run.course.heard
            )


def test_no_sequence_reaches_an_illegal_state_or_moves_a_unit(tmp_path):
    database = DataFolder.made(tmp_path / "data").open_database()
    options = settings(max_examples=20, stateful_step_count=25, deadline=None, derandomize=True, database=None)
    run_state_machine_as_test(lambda: Lifecycle(database), settings=options)
    database.close()
