"""Alerts: queued inside the transaction that causes them, and delivered afterwards."""

from dataclasses import dataclass, replace
from datetime import datetime
from urllib.parse import quote

from sqlalchemy import Connection

from twyman.render.display import printable
from twyman.service import scorecards
from twyman.service.platform import Actor, Platform
from twyman.service.refusals import ConflictError
from twyman.store import alerts as outbox
from twyman.store.alerts import Alert, Delivery, Queued

__all__ = ["Alert", "Shown", "newest", "page", "retry", "send", "send_test"]

LONGEST_TITLE, LONGEST_BODY = 200, 20_000

_WITH_FIGURES = ("verdict", "digest", "loss", "hold")


@dataclass(frozen=True)
class Shown(Queued):
    deliveries: tuple[Delivery, ...]


def page(environment: str, *parts: str) -> str:
    """An alert's `path`."""
    return "/".join(["/app", *(quote(part, safe="") for part in (environment, *parts))])


def send(connection: Connection, environment: str, alert: Alert, now: datetime) -> None:
    """A repeated `identity` is ignored."""
    title = _cut(printable(" ".join(alert.title.split())), LONGEST_TITLE)
    body = _cut("\n".join(map(printable, alert.body.splitlines())), LONGEST_BODY)
    outbox.add(connection, environment, replace(alert, title=title, body=body), now)


def newest(
    platform: Platform,
    environment: str,
    experiment: str | None = None,
    *,
    only_failed: bool = False,
    limit: int = 100,
    skip: int = 0,
) -> list[Shown]:
    with platform.database.reading() as connection:
        found = outbox.newest(connection, environment, experiment, only_failed=only_failed, limit=limit, skip=skip)
        deliveries = outbox.deliveries_of(connection, [each.id for each in found])
        keys = {each.experiment for each in found if each.experiment and each.kind in _WITH_FIGURES}
        blocked = {key for key in keys if scorecards.is_blocked(connection, environment, key)}
    told = [
        replace(each, body=scorecards.HIDDEN) if each.experiment in blocked and each.kind in _WITH_FIGURES else each
        for each in found
    ]
    return [Shown(**vars(each), deliveries=tuple(deliveries[each.id])) for each in told]


def send_test(platform: Platform, actor: Actor, experiment: str | None = None) -> Shown:
    """To every route of the environment, and to the owners of `experiment`. It is queued like any other."""
    operator = platform.operator
    routes = [*operator.alerts.values(), operator.owners if experiment else None]
    if not any(route and route.takes(actor.environment, "test") for route in routes):
        raise ConflictError(
            f"The alerts of {actor.environment} go nowhere. The operator names destinations under `alerts` in "
            "operator.yaml, in the server's data folder, and restarts the server."
        )
    with platform.change(actor, "") as change:
        if experiment is not None:
            change.workspace.require("experiments", experiment)
        body = f"{actor.name} asked for this test. Alerts reach you, and there is nothing to do."
        path = page(actor.environment, "alerts")
        alert = Alert("test", f"test:{change.revision}", experiment, "A test of Twyman's alerts", body, path)
        send(change.connection, actor.environment, alert, change.now)
        change.record("test", "alerts")
        [queued] = outbox.newest(change.connection, actor.environment, None, only_failed=False, limit=1, skip=0)
    return Shown(**vars(queued), deliveries=())


def retry(platform: Platform, actor: Actor, reason: str = "") -> int:
    """Queues every failed delivery again, and counts them."""
    with platform.change(actor, reason) as change:
        if count := outbox.revive(change.connection, actor.environment, change.now):
            change.record("retry", "alerts", deliveries=count)
    return count


def _cut(text: str, longest: int) -> str:
    return text if len(text) <= longest else f"{text[: longest - 3]}..."
