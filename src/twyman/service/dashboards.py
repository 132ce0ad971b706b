"""Copies each full scorecard to the operator's table of results."""

import logging
import zlib
from functools import partial

from twyman.errors import InputError
from twyman.service import alerts, keeping
from twyman.service.analyst import Computed
from twyman.service.keeping import Attempt
from twyman.service.packing import unpack
from twyman.service.platform import Platform
from twyman.service.workers import Progress, Workers
from twyman.store.scorecards import Place

MOST_SECONDS = 120

logger = logging.getLogger(__name__)


def publish(platform: Platform, workers: Workers, attempt: Attempt, found: Computed) -> None:
    """A failure raises an alert, once a day. The scorecard stands, since ramps and aborts depend on it."""
    operator, place = platform.operator, attempt.place
    if not (results := operator.results) or place.environment not in (results.environments or [place.environment]):
        return
    if not (attempt.is_full and found.packed) or found.headline.is_warm_up:
        return
    to = operator.connections[results.connection] if results.connection else operator.analysis.engine
    try:
        workers.run(partial(_write, found.packed, results.table, to, place), most_seconds=MOST_SECONDS)
    except InputError as error:
        logger.warning("The results of %s were not written. %s", place.experiment, error)
        now, title = platform.clock(), f"The results of {place.experiment} were not written to {results.table}"
        alert = keeping.alert_on(place, "failure", f"results:{now:%F}", title, str(error))
        with platform.database.writing() as connection:
            alerts.send(connection, place.environment, alert, now)


def _write(packed: bytes, table: str, to: object, place: Place, _: Progress) -> None:
    from twyman.api import publishing

    publishing.publish(unpack(zlib.decompress(packed)), table, to, environment=place.environment, run=place.run or None)
