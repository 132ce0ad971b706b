"""The weeks before a demo opens: the showcase's team at work on a real installation, under an earlier clock."""

import asyncio
import json
import os
from concurrent.futures import ThreadPoolExecutor
from datetime import datetime, timedelta
from functools import partial

import msgspec

from twyman.lifecycle.cadence import SETTLING
from twyman.service import apply, decisions, environments, experiments, launch, people
from twyman.service.environments import FIRST
from twyman.service.installation import Installation
from twyman.service.platform import Actor, system_clock
from twyman.service.workers import Progress
from twyman.simulate.shoppers import DAILY_VISITS, Backdated, Shoppers
from twyman.simulate.showcase import ANA, DAYS, SHARED, STORIES, TEAM, Story
from twyman.store import people as stored_people
from twyman.store.events.wire import sort_events

_STEPS_A_DAY = 6
_STEP = timedelta(days=1) / _STEPS_A_DAY
_DECIDED_AFTER = 14 * _STEPS_A_DAY  # steps


class EarlierClock:
    """It stands where it is put, until it is let go."""

    def __init__(self) -> None:
        self.stands_at: datetime | None = system_clock() - timedelta(days=DAYS)

    def __call__(self) -> datetime:
        return self.stands_at or system_clock()


def live_through(here: Installation, clock: EarlierClock, shoppers: Shoppers, progress: Progress) -> None:
    _form_team(here)
    sdk, first = Backdated(), clock()
    starts = {key: (DAYS - story.started) * _STEPS_A_DAY for key, story in STORIES.items() if story.started}
    for step in range(DAYS * _STEPS_A_DAY):
        progress(f"Simulating day {step // _STEPS_A_DAY + 1} of {DAYS}")
        for key in (key for key, start in starts.items() if start == step):
            launch.start(here.platform, _define(here, key), key)
        if ending := [key for key, start in starts.items() if STORIES[key].ending and step == start + _DECIDED_AFTER]:
            progress("Analysing the experiments that have finished")
            clock.stands_at = clock() + 2 * SETTLING  # until the official look is due
            _catch_up(here)
            for key in ending:
                _decide(here, key, STORIES[key])
        _trade(here, sdk, shoppers, first + step * _STEP, list(starts))
        clock.stands_at = first + (step + 1) * _STEP
        events, sdk.events = sdk.events, []
        asyncio.run(here.log.append(FIRST, sort_events(map(msgspec.json.encode, events))))
        if step in starts.values():  # for the step of the ramp
            here.watch.catch_up()
            here.scheduler.autopilot.steer()
    clock.stands_at = None
    progress("Analysing the experiments that are running")
    _catch_up(here)
    for key in STORIES.keys() - starts.keys():
        _define(here, key)


def _form_team(here: Installation) -> None:
    """None of them has a password, so nobody can sign in as one."""
    platform = here.platform
    environments.create(platform, Actor(ANA, FIRST))
    with platform.database.writing() as connection:
        for email, (name, role) in TEAM.items():
            stored_people.add(connection, email, name, role)
            stored_people.change(connection, email, signed_in_at=platform.clock())
            people.record(connection, platform.clock(), email, "join", email, role=role)
    apply.apply(platform, Actor(ANA, FIRST), json.dumps(SHARED), reason="The shop's metrics and flags")


def _define(here: Installation, key: str) -> Actor:
    owner = Actor(STORIES[key].owner, FIRST)
    apply.apply(here.platform, owner, json.dumps(SHARED | {"experiments": {key: STORIES[key].plan}}))
    return owner


def _trade(here: Installation, sdk: Backdated, shoppers: Shoppers, start: datetime, keys: list[str]) -> None:
    edition = here.live.editions[FIRST]
    sdk.rules, served = edition.full.rules, [key for key in keys if key in edition.workspace.runs]
    visits = DAILY_VISITS // _STEPS_A_DAY
    for number in range(visits):
        sdk.time = (start + _STEP * (number + 0.5) / visits).timestamp()
        shoppers.visit(sdk, shoppers.anyone(), served, sdk.time)


def _catch_up(here: Installation) -> None:
    """As the scheduler's tick, but with the scorecards side by side."""
    scheduler, cores = here.scheduler, os.cpu_count() or 1

    def refresh() -> None:
        for _ in iter(partial(scheduler.refresher.refresh_next, "daily"), None):
            here.workers.require_open()

    with ThreadPoolExecutor(cores) as pool:
        try:
            tasks = [pool.submit(refresh) for _ in range(min(cores, 4))]
            here.watch.catch_up()
            for each in tasks:
                each.result()
        except KeyboardInterrupt:
            here.workers.close()  # or the pool would wait for them
            raise
    scheduler.autopilot.steer()


def _decide(here: Installation, key: str, story: Story) -> None:
    assert story.ending
    (action, lesson), owner = story.ending, Actor(story.owner, FIRST)
    decisions.record(here.platform, owner, key, action, lesson)
    (experiments.ship if action == "ship" else experiments.stop)(here.platform, owner, key, reason="As decided")
