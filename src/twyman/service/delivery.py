"""Takes alerts from the outbox to the destinations that the operator has set."""

import logging
import re
import time
from collections.abc import Iterator
from concurrent.futures import FIRST_COMPLETED, Future, ThreadPoolExecutor, wait
from dataclasses import replace
from datetime import datetime, timedelta
from functools import cache

from twyman.errors import InputError
from twyman.service import messages
from twyman.service.operator import Operator, OwnerMail
from twyman.service.platform import Platform
from twyman.store import alerts as outbox
from twyman.store.alerts import Delivery, Queued

RETRIES = tuple(timedelta(minutes=each) for each in (0.25, 1, 2, 5, 15, 60, 180, 360, 720))
LEASE = timedelta(minutes=1)  # an attempt that a crash cut short is made again after this
MOST_OWNERS = 50

_OWNER = "owner "  # before an address. A route's name holds no space
_ADDRESS = re.compile(r"[a-z0-9_][a-z0-9._+'-]{0,63}@([a-z0-9.-]+)")  # without the % and ! that ask for a relay
_POLL_SECONDS, _REST_SECONDS = 0.5, 15

Lane = tuple[str, bool]  # a route or the mail server, and whether it is for digests

logger = logging.getLogger(__name__)


def deliver(platform: Platform) -> None:
    """Each lane sends one message at a time. While any is busy, the others take up new alerts.

    A destination that fails is left alone for a while, so this returns however long a dead one's queue is.
    """
    busy: dict[Future[bool], tuple[Lane, str]] = {}
    resting: dict[str, float] = {}
    with ThreadPoolExecutor(2 * (len(platform.operator.alerts) + 1), "alerts") as threads:
        while True:
            _route(platform)
            for alert, delivery in _due(platform):
                name = delivery.destination
                lane = _OWNER if name.startswith(_OWNER) else name, alert.kind == "digest"
                if resting.get(name, 0) <= time.monotonic() and all(lane != taken for taken, _ in busy.values()):
                    busy[threads.submit(_attempt, platform, alert, delivery)] = lane, name
            if not busy:
                return
            for done in wait(busy, _POLL_SECONDS, FIRST_COMPLETED).done:
                _, name = busy.pop(done)
                if not done.result():
                    resting[name] = time.monotonic() + _REST_SECONDS


def _due(platform: Platform) -> list[tuple[Queued, Delivery]]:
    with platform.database.reading() as connection:
        found = outbox.due(connection, platform.clock())
    return sorted(found, key=lambda each: (each[0].kind != "abort", each[0].id))


def _route(platform: Platform) -> None:
    with platform.database.reading() as connection:
        alerts = outbox.unrouted(connection)

    @cache
    def owners(environment: str) -> dict[str, tuple[str, ...]]:
        try:
            return {key: each.owners for key, each in platform.workspace(environment).project.experiments.items()}
        except InputError as error:
            logger.error("The owners in %s cannot be read, so they get no mail: %s", environment, error)
            return {}

    operator, mail = platform.operator, platform.operator.owners
    for alert in alerts:
        now = platform.clock()
        names = [name for name, route in operator.alerts.items() if route.takes(alert.environment, alert.kind)]
        planned = [Delivery(alert.id, name, "waiting", 0, now) for name in names]
        if mail and alert.experiment and mail.takes(alert.environment, alert.kind):
            planned += _to_owners(alert, owners(alert.environment).get(alert.experiment, ()), mail, now)
        with platform.database.writing() as connection:
            outbox.route(connection, alert.id, planned)


def _to_owners(alert: Queued, owners: tuple[str, ...], mail: OwnerMail, now: datetime) -> Iterator[Delivery]:
    for place, address in enumerate(dict.fromkeys(each.strip().lower() for each in owners)):
        refusal = f"Only {MOST_OWNERS} owners get mail." if place >= MOST_OWNERS else _refusal(address, mail)
        yield Delivery(alert.id, _OWNER + address, "refused" if refusal else "waiting", 0, now, refusal)


def _refusal(address: str, mail: OwnerMail) -> str | None:
    if not (found := _ADDRESS.fullmatch(address)):
        return "This is not a plain e-mail address. Correct the experiment's `owners`."
    return None if found[1] in mail.domains else "The operator does not allow mail to this domain."


def _attempt(platform: Platform, alert: Queued, delivery: Delivery) -> bool:
    """False if the destination did not take it."""
    claimed = replace(delivery, attempts=delivery.attempts + 1, time=platform.clock() + LEASE)
    with platform.database.writing() as connection:
        if not outbox.advance(connection, delivery, claimed):
            return True
    error, retries = None, RETRIES[delivery.attempts :]
    try:
        _transmit(platform.operator, alert, delivery.destination)
    except InputError as hopeless:
        error, retries = str(hopeless), ()
    except messages.UndeliveredError as failure:
        error = str(failure)
    except Exception as failure:  # of one of Apprise's plugins, whose message may quote its URL
        error = f"Sending failed with {type(failure).__name__}. Check the URL in operator.yaml."
    if error and retries:
        outcome = replace(claimed, time=platform.clock() + retries[0], error=error)
    else:
        outcome = replace(claimed, state="failed" if error else "sent", time=platform.clock(), error=error)
    with platform.database.writing() as connection:
        outbox.advance(connection, claimed, outcome)
    if error:
        then = "It will be tried again." if retries else "It is given up; see `twyman alerts --failed`."
        logger.warning("Alert %d did not reach %s. %s %s", alert.id, delivery.destination, error, then)
    return not (error and retries)


def _transmit(operator: Operator, alert: Queued, destination: str) -> None:
    """By today's settings, which may have changed since the alert was routed."""
    address = destination.removeprefix(_OWNER)
    if destination in operator.alerts:
        messages.transmit(operator.alerts[destination].url, alert, operator.url)
    elif address != destination and operator.owners and not _refusal(address, operator.owners):
        messages.transmit(operator.owners.url, alert, operator.url, address)
    else:
        raise InputError("operator.yaml no longer has this destination.")
