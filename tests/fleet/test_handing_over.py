"""A leader that is up, and cannot watch for harm."""

import shutil
import threading
from concurrent.futures import ThreadPoolExecutor
from itertools import groupby

import pytest

from server.running import eventually
from server.support import KIM, Clock
from twyman.service import environments, fleet, status, watch
from twyman.service.installation import opened
from watch.support import Site


class Ticking:
    """Servers that each beat once in every second of a clock that is turned by hand."""

    def __init__(self, join):
        self.now, self.members, self.sick, self._join = 1000.0, [], set(), join

    def join(self, *, sick):
        self.members.append(member := self._join())
        self.sick |= {member} if sick else set()
        member.fleet.heed(lambda: self.now if member in self.sick else None)
        return member

    def leaders(self, seconds):
        found = []
        for _ in range(seconds):
            self.now += 1
            for each in self.members:
                each.beat()
            [leader] = [each for each in self.members if each.may_write()]
            found.append(leader)
        return found


@pytest.fixture
def ticking(join, monkeypatch):
    monkeypatch.setattr(fleet, "_FAILING_SECONDS", 2)
    ticking = Ticking(join)
    monkeypatch.setattr(fleet, "monotonic", lambda: ticking.now)
    return ticking


def test_a_sole_server_keeps_trying_and_hands_over_once_another_comes(ticking):
    sick = ticking.join(sick=True)
    assert ticking.leaders(6) == [sick] * 6
    (silent := ticking.join(sick=False)).fall_silent()
    ticking.members.remove(silent)
    assert ticking.leaders(1) == [sick]
    well = ticking.join(sick=False)
    assert ticking.leaders(8) == [well] * 8 and well.spells == [1] and sick.fleet.follows


def test_the_lead_reaches_the_one_healthy_server_and_stays_there(ticking):
    *_, well = [ticking.join(sick=each) for each in (True, True, True, False)]
    assert ticking.leaders(16)[-4:] == [well] * 4


def test_failures_that_pass_cost_no_lead_however_long_the_recovery_takes(ticking):
    first, _ = ticking.join(sick=False), ticking.join(sick=False)
    failed_at = ticking.now + 1
    first.fleet.heed(lambda: failed_at)
    assert ticking.leaders(6) == [first] * 6


def test_a_fault_of_every_server_moves_the_lead_ever_more_seldom(ticking, monkeypatch):
    first, _ = ticking.join(sick=True), ticking.join(sick=True)
    spells = [len(list(own)) for leader, own in groupby(ticking.leaders(30)) if leader is first]
    assert spells[0] <= 3 and spells[1] > 4 and spells[2] > 8

    monkeypatch.setattr(fleet, "_FORGIVEN_SECONDS", 1)
    ticking.sick.clear()
    ticking.sick.add(leader := ticking.leaders(3)[-1])
    assert ticking.leaders(4)[-1] is not leader


def lose_the_disk(here):
    shutil.rmtree(here.log.folder)
    here.log.folder.touch()  # so that no folder can be made there


def lose_the_process(here):
    here.watch.worker._variables["PYTHONHOME"] = str(here.scratch)  # where no Python can start
    here.watch.worker.process.kill()


def test_another_server_aborts_when_the_leader_cannot_watch(tmp_path, database, monkeypatch):
    def look(here):
        here.fleet.stand(bytes, len, list)
        here.watch.catch_up()
        return here.fleet.leads

    monkeypatch.setattr(fleet, "_FAILING_SECONDS", 0)
    monkeypatch.setattr(fleet, "BEAT_SECONDS", 3600)
    options = {"database": database, "log_location": str(tmp_path / "log"), "clock": Clock()}
    with opened(tmp_path / "one", **options) as one, opened(tmp_path / "other", **options) as other:
        site = Site(one.platform, one.log, one.watch, "production")
        site.start()
        assert look(one) and look(one) and not look(other)

        lose_the_process(one)
        eventually(lambda: not look(one))
        assert look(other) and other.watch.last_failure() is None

        lose_the_disk(other)
        site.visit(1000, new=0.2)
        eventually(lambda: not look(other))
        assert look(one) and site.harmed(seconds=10) == {("new", "errors")}
        one.scheduler.chores["guard"].work()
        assert status.status(one.platform, "production", "test").state == "aborted"


def test_a_look_that_hangs_is_a_failure(tmp_path, monkeypatch):
    monkeypatch.setattr(watch, "_STUCK_SECONDS", 0)
    woken = threading.Event()
    with opened(tmp_path) as here, ThreadPoolExecutor(1) as pool:
        environments.create(here.platform, KIM)
        monkeypatch.setattr(here.watch, "_refresh", lambda _: woken.wait())
        looking = pool.submit(here.watch.catch_up)
        try:
            eventually(here.watch.last_failure)
        finally:
            woken.set()
        looking.result()
        assert here.watch.last_failure() is None
