from contextlib import closing

from server.running import eventually
from twyman.service.fleet import Fleet
from twyman.service.watch import Watch
from twyman.service.watching import feed
from twyman.store.events.archive import Archive


def everyone_fails(site, count):
    units = {f"{site.clock()}-{n}": ["control", "new"][n % 2] for n in range(count)}
    site.send(site.exposures(units) + site.requests(units, control=0, new=1))


def test_nothing_is_lost_or_doubled_by_a_death_a_missed_round_or_an_overflow(site, monkeypatch):
    site.start()
    everyone_fails(site, 4)
    site.look(seconds=1)

    site.watch.worker.process.kill()
    everyone_fails(site, 4)
    assert sum(site.look(seconds=1).units.values()) == 8

    with site.log.compactor._turn:  # as if the compactor's process died between its commit and its answer
        everyone_fails(site, 4)
        site.log.compactor.call(Archive.compact, False)
    assert sum(site.look(seconds=1).units.values()) == 12

    monkeypatch.setattr(feed, "MOST_BYTES", 0)
    for _ in range(2):
        everyone_fails(site, 4)
        site.log.drain()
        site.clock.advance(seconds=1)
    monkeypatch.undo()
    assert sum(site.look().units.values()) == 20

    everyone_fails(site, 40)
    assert "errors is 1.000 in new (30 of 30 units affected)" in site.look(seconds=10).harms[0].evidence


def test_a_later_server_keeps_the_alarms_and_tells_its_listeners_of_new_ones(site, tmp_path):
    site.start()
    site.start("later")
    site.visit(1000, new=0.2)
    harms = site.look(seconds=10).harms
    site.clock.advance(days=5)
    with closing(Watch(site.platform, site.log, tmp_path, Fleet(site.platform.database))) as watch:
        told = []
        watch.listeners.append(lambda: told.append(watch.vitals(site.actor.environment)))
        watch.start()
        units = site.newcomers(1000)
        site.send(site.exposures(units, "later") + site.requests(units, new=0.2))
        site.clock.advance(seconds=10)
        [vitals] = eventually(lambda: told)
        assert harms and vitals["test"].harms == harms and vitals["later"].harms
        process = watch.worker.process
    assert process.poll() is not None


def test_a_pause_keeps_the_units_and_a_restart_has_none(site):
    site.start("other")
    site.start()
    site.visit(1000, new=0.2)
    site.serve(paused=True)
    assert sum(site.look().units.values()) == 1000
    site.serve(ended_at=site.clock(), state="stopped")
    site.look("other")
    assert "test" not in site.watch.vitals(site.actor.environment)
    site.start(version=2)
    vitals = site.look()
    assert (vitals.version, sum(vitals.units.values()), vitals.harms) == (2, 0, ())
