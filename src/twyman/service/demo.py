"""A lived-in workspace to look around in, with simulated shoppers who keep coming."""

import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from twyman.errors import InputError
from twyman.service import keys, launch, people
from twyman.service.demo_past import EarlierClock, live_through
from twyman.service.environments import FIRST
from twyman.service.installation import Installation, opened
from twyman.service.platform import Actor
from twyman.service.workers import Progress
from twyman.simulate.shoppers import Shoppers
from twyman.simulate.showcase import ANA, DEV, INCIDENT, STORIES
from twyman_sdk import Client

GUEST = "you@example.org"

_SEED = 1
_PAUSE = 1.0  # seconds
_CHANCE_OF_A_VISIT = 0.4  # in each pause
_RUSH, _LONGEST_RUSH = 16, 4000  # visits to the payment page: in each pause, and in all


@dataclass(frozen=True)
class Demo:
    installation: Installation
    link: str  # that signs the guest in, once


@contextmanager
def prepared(folder: Path, address: str, progress: Progress) -> Iterator[Demo]:
    """`folder` is made here. The shoppers go to `address`, where the caller is to serve the installation."""
    try:
        folder.mkdir(parents=True)
    except OSError as error:
        raise InputError(f"{folder} cannot be made ({error.strerror}). Give --dir a new folder, or none.") from None
    clock, shoppers, stopping = EarlierClock(), Shoppers(_SEED), threading.Event()
    with opened(folder, clock=clock) as here:
        live_through(here, clock, shoppers, progress)
        launch.start(here, Actor(STORIES[INCIDENT].owner, FIRST), INCIDENT)
        key, _ = keys.create(here.platform, Actor(DEV, FIRST), "sdk", "The shop")
        token = people.invite(here.platform, ANA, GUEST, "admin")
        shop = threading.Thread(target=_trade, args=(here, shoppers, address, key, stopping), name="shop", daemon=True)
        shop.start()
        try:
            yield Demo(here, people.link_to(address, token))
        finally:
            stopping.set()
            shop.join()


def _trade(here: Installation, shoppers: Shoppers, address: str, key: str, stopping: threading.Event) -> None:
    """Nobody reaches the faulty payment page until the guest has signed in, so the abort is never missed."""
    rushed = 0
    with Client(address, key, poll_interval=_PAUSE, close_timeout=0) as sdk:
        while not stopping.wait(_PAUSE):
            runs = here.live.editions[FIRST].workspace.runs
            served = sdk.rules.entries if sdk.rules else {}
            if shoppers.draw.random() < _CHANCE_OF_A_VISIT:
                everyday = [name for name in runs if name in served and name != INCIDENT]
                shoppers.visit(sdk, shoppers.anyone(), everyday, time.time())
            if INCIDENT in runs and runs[INCIDENT].is_running and rushed < _LONGEST_RUSH and _has_looked(here):
                rushed += _RUSH
                for _ in range(_RUSH):
                    shoppers.visit(sdk, shoppers.newcomer(), [INCIDENT], time.time())


def _has_looked(here: Installation) -> bool:
    return any(each.email == GUEST and each.signed_in_at for each in people.listing(here.platform))
