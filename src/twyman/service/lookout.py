"""The watch as one of several servers has it: the leader counts, and the others show what it has found."""

import logging
from collections.abc import Mapping
from pathlib import Path

from twyman.lifecycle.vitals import Vitals
from twyman.service.fleet import Deposed, Fleet
from twyman.service.platform import Platform
from twyman.service.watch import Watch
from twyman.store.database import OUTAGES, cause
from twyman.store.events import EventLog

logger = logging.getLogger(__name__)


class Lookout(Watch):
    def __init__(self, platform: Platform, log: EventLog, scratch: Path, fleet: Fleet) -> None:
        super().__init__(platform, log, scratch)
        self.told: Mapping[str, Mapping[str, Vitals]] = {}  # by the leader. They serve a new one until it has its own
        self._fleet = fleet

    def vitals(self, environment: str) -> Mapping[str, Vitals]:
        own = {} if self._fleet.follows else super().vitals(environment)
        return own or self.told.get(environment, {})

    def _look(self, *, thorough: bool) -> None:
        try:
            if self._fleet.leads:
                super()._look(thorough=thorough)
                self.told = {}
            elif self._fleet.follows:
                self._stand_down()
        except Deposed:
            self._stand_down()
        except OUTAGES as error:
            logger.warning("The watch waits for the database. %s", cause(error))

    def _stand_down(self) -> None:
        """If it leads again, it reads the log afresh."""
        with self._turn:
            self._environments, self._opened_at = {}, self._platform.clock()
            if self.worker:
                self._log.unsubscribe(self._receive)
                self.worker.close()
                self.worker = None
