"""Who leads, and what the others may write."""

import math
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import pytest
from sqlalchemy import exc, text

from server.running import eventually
from server.support import KIM, applied
from services.postgres import PASSWORD
from twyman.errors import InputError
from twyman.service import attempts, flags, keys
from twyman.service.fleet import Deposed
from twyman.service.live import PolledLive
from twyman.service.refusals import BusyError
from twyman.service.sessions import Browser
from twyman.store import memos
from twyman.store.database import Database


def test_of_servers_that_start_at_once_one_migrates_and_one_leads(join):
    with ThreadPoolExecutor(4) as pool:
        members = list(pool.map(lambda _: join(), range(4)))
    for each in members:
        each.beat()
    assert sum(each.may_write() for each in members) == 1


def test_a_deposed_leader_commits_nothing_though_it_has_not_noticed(join):
    old, new = join(), join()
    applied(old.platform)
    old.beat()
    new.beat()
    assert new.heard[-1] == old.database.client.encode() and not new.may_write()
    old.fall_silent()
    new.beat()
    with pytest.raises(Deposed):
        flags.switch(old.fenced, KIM, "dark", on=False)
    assert not new.platform.workspace("production").is_off("dark") and new.may_write() and new.spells
    old.beat()
    assert old.fleet.follows
    flags.switch(old.platform, KIM, "dark", on=False)  # people's changes need no leader


def test_a_leader_that_hangs_inside_a_transaction_is_thrown_out(join):
    old, new = join(), join()
    applied(old.platform)
    with pytest.raises(exc.OperationalError), old.fenced.change(KIM, "") as change:
        change.record("step", "experiments.checkout")
        old.fall_silent()
        eventually(lambda: new.beat() or new.fleet.leads)
    assert new.may_write() and "step" not in [each.action for each in new.platform.audit_log("production")]


def test_a_leader_that_stops_hands_over_at_the_next_beat(join, caplog):
    old, new = join(), join("other settings")
    assert "another operator.yaml" in caplog.text
    old.fleet.close()
    new.beat()
    assert new.may_write() and not old.may_write()


def test_a_bulletin_that_cannot_be_written_or_read_costs_no_lead(join):
    old, new = join(), join()
    old.beat()
    new.fleet.stand(bytes, lambda _: 1 / 0, list)
    old.fall_silent()
    new.fleet.stand(bytes, lambda _: 1 / 0, list)
    old.beat()
    new.fleet.stand(lambda: 1 / 0, len, list)
    assert new.fleet.leads and new.may_write()


def test_a_write_is_current_and_durable_whatever_the_databases_defaults(database):
    lax = "&options=-cdefault_transaction_isolation%3Dserializable%20-csynchronous_commit%3Doff"
    with closing(Database.at(database + lax)) as connected, connected.writing() as connection:
        found = [connection.scalar(text(f"SHOW {name}")) for name in ("transaction_isolation", "synchronous_commit")]
    assert found == ["read committed", "on"]


def test_guesses_at_a_password_are_counted_together(join, monkeypatch):
    platforms, crowd = [join().platform, join().platform], threading.Barrier(12)
    monkeypatch.setattr(attempts.passwords, "matches", lambda *_: False)

    def is_heard(number):
        crowd.wait()
        try:
            return attempts.proven(platforms[number % 2], "kim@example.org", "guess", Browser("b", "a", "")) is None
        except BusyError:
            return False

    with ThreadPoolExecutor(12) as pool:
        assert sum(pool.map(is_heard, range(12))) == attempts.MOST_FROM_ONE_PLACE


def test_keys_and_configuration_reach_a_server_that_nobody_asks(join):
    one, other = join().platform, join().platform
    with closing(PolledLive(other)) as live:
        applied(one)
        eventually(lambda: "production" in live.editions)
        text, key = keys.create(one, KIM, "sdk")
        eventually(lambda: live.key(text))
        keys.revoke(one, KIM, key.id)
        eventually(lambda: not live.key(text))


def test_figures_that_are_not_finite_are_stored_as_on_sqlite(join):
    platform, body = join().platform, {"NaN": [math.nan, math.inf, -math.inf, 0.0, 1e308], 'a "Infinity\\': "\0 NaN"}
    applied(platform)
    with platform.database.writing() as connection:
        memos.put(connection, "production", "topic", "name", body)
        assert repr(memos.get(connection, "production", "topic", "name")) == repr(body)


@pytest.mark.parametrize(
    "address",
    [
        "postgresql://kim:{password}@/missing?host={folder}",
        "postgresql://kim@/postgres?host={folder}&password={password}",
        "postgresql://kim:a@{password}@/postgres?host={folder}",
        "postgresql://kim:a@b:{password}@/postgres?host={folder}",
        "postgresql://kim:{password}/postgres?host={folder}",
        "postgresql://kim:{password}@/postgres?host={folder}&colour=red",
        "host={folder} password={password}",
    ],
)
def test_no_refusal_of_an_address_repeats_its_password(postgres, address):
    with pytest.raises(InputError) as refusal:
        Database.at(address.format(password=PASSWORD, folder=postgres.folder))
    assert PASSWORD not in str(refusal.value)
