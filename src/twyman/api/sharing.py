"""One engine for several analyses, with the logs read once for all of them."""

from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager
from contextvars import ContextVar

from twyman.analysis.commons import Commons
from twyman.analysis.job import Job, Reporter
from twyman.analysis.pooling import Wanted, pool
from twyman.engines import Engine, open_engine
from twyman.engines.scoped import Scoped


class Shared:
    def __init__(self, engine: Engine) -> None:
        self.commons = Commons(engine)
        self._open_jobs = 0
        self._told = 0

    @contextmanager
    def job(self, progress: Reporter) -> Iterator[Job]:
        engine = Scoped(self.commons.engine, "inner_" * self._open_jobs)
        self._open_jobs += 1
        try:
            with closing(engine):
                yield Job(engine, progress, self.commons)
        finally:
            self._open_jobs -= 1

    def new_statements(self) -> Sequence[str]:
        every = self.commons.engine.statements
        new, self._told = every[self._told :], len(every)
        return new


_current: ContextVar[Shared | None] = ContextVar("shared", default=None)
current = _current.get


@contextmanager
def sharing(analyses: Sequence[Wanted], engine: object, progress: Reporter) -> Iterator[Shared]:
    """Within this, `twyman.analyze` runs every spec on this one engine."""
    with closing(open_engine(engine)) as connection:
        shared = Shared(connection)
        pool(Job(connection, progress, shared.commons), analyses)
        token = _current.set(shared)
        try:
            yield shared
        finally:
            _current.reset(token)
