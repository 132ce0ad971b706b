"""Engines attach inputs and run SQL. Nothing else imports a driver."""

from collections.abc import Iterable

from twyman.engines.base import Engine
from twyman.errors import InputError

__all__ = ["Engine", "engine_for", "open_engine"]

EMBEDDED = "duckdb"


def engine_for(engine: object, frames: Iterable[object]) -> object:
    """The engine that the user named, or the session of their Spark DataFrames, whose rows must stay there."""
    sessions = [getattr(frame, "sparkSession") for frame in frames if is_spark(frame, "DataFrame")]  # noqa: B009
    if not sessions:
        return engine
    named = [] if engine is None or engine == EMBEDDED else [engine]
    if any(session is not sessions[0] for session in [*sessions, *named]):
        raise InputError(
            "A Spark DataFrame is analysed in the session that made it. "
            "Make every DataFrame in one session, and leave `engine` out."
        )
    return sessions[0]


def is_spark(value: object, class_name: str) -> bool:
    """By name, so that nobody pays for importing Spark to learn that they do not use it."""
    return any(kind.__name__ == class_name and kind.__module__.startswith("pyspark.") for kind in type(value).__mro__)


def open_engine(url: object = EMBEDDED) -> Engine:
    if url != EMBEDDED:
        # The URL is not repeated, because it may hold a password.
        raise InputError("DuckDB is the only engine in this version. Leave the engine out, or set it to 'duckdb'.")
    from twyman.engines.duck import DuckEngine  # here, so that only a job pays for importing the driver

    return DuckEngine()
