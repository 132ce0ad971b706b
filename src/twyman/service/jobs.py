"""Long work that a person waits for. It lives in memory: after a restart, they ask again."""

import logging
import secrets
import threading
from collections.abc import Callable, Hashable
from dataclasses import dataclass, field
from datetime import datetime, timedelta
from typing import Any, Literal

from twyman.errors import InputError
from twyman.service.platform import Actor, Clock
from twyman.service.refusals import BusyError, NotFoundError
from twyman.service.workers import Progress

AT_ONCE = 2
MOST_UNFINISHED, MOST_UNFINISHED_EACH = 20, 4
MOST_KEPT_EACH = 10
KEPT_FOR = timedelta(hours=2)

logger = logging.getLogger(__name__)


@dataclass
class Job:
    owner: Actor
    title: str
    then: str  # the page that shows its result
    identity: Hashable
    id: str = field(default_factory=lambda: secrets.token_hex(12))
    state: Literal["waiting", "running", "done", "failed"] = "waiting"
    progress: str = ""
    result: Any = None
    error: str = ""
    ended_at: datetime | None = None

    @property
    def is_over(self) -> bool:
        return self.state in ("done", "failed")


class Jobs:
    def __init__(self, clock: Clock) -> None:
        self._clock = clock
        self._jobs: dict[str, Job] = {}
        self._lock = threading.Lock()
        self._turns = threading.Semaphore(AT_ONCE)

    def start(
        self, owner: Actor, title: str, work: Callable[[Progress], Any], *, then: str = "", identity: Hashable = None
    ) -> Job:
        """`work` runs on a thread, and hands what is heavy to the workers: `partial(workers.run, heavy)` is one.

        While the owner has a job of the same `identity` that has not failed, they get that one.
        """
        with self._lock:
            self._forget(owner)
            own = [job for job in self._jobs.values() if job.owner == owner]
            for job in own:
                if identity is not None and job.identity == identity and job.state != "failed":
                    return job
            unfinished = [job.owner.name for job in self._jobs.values() if not job.is_over]
            if len(unfinished) >= MOST_UNFINISHED or unfinished.count(owner.name) >= MOST_UNFINISHED_EACH:
                raise BusyError("Much work is waiting already. Try again when some of it has finished.")
            job = Job(owner, title, then, identity)
            self._jobs[job.id] = job
        threading.Thread(target=self._run, args=(job, work), name="job", daemon=True).start()
        return job

    def get(self, owner: Actor, job_id: str) -> Job:
        """Only whoever started a job sees it."""
        with self._lock:
            self._forget(owner)
            if (job := self._jobs.get(job_id)) and job.owner == owner:
                return job
        raise NotFoundError("This work is no longer kept, or was started by someone else. Start it again.")

    def _run(self, job: Job, work: Callable[[Progress], Any]) -> None:
        with self._turns:
            job.state = "running"
            try:
                job.result = work(lambda text: setattr(job, "progress", text))
            except InputError as error:
                job.error = str(error)
            except Exception:
                logger.exception("Work in the background failed.")
                job.error = "Something went wrong on the server. Its log says more."
            job.ended_at = self._clock()
            job.state = "failed" if job.error else "done"

    def _forget(self, owner: Actor) -> None:
        ended = [job for job in self._jobs.values() if job.is_over]
        expired = [job for job in ended if job.ended_at and self._clock() - job.ended_at > KEPT_FOR]
        # Those with an identity are caches, and must not push out what a person asked for.
        asked = [job for job in ended if job.owner == owner and job.identity is None]
        cached = [job for job in ended if job.owner == owner and job.identity is not None]
        for job in [*expired, *asked[:-MOST_KEPT_EACH], *cached[:-MOST_KEPT_EACH]]:
            self._jobs.pop(job.id, None)
