"""Engines attach inputs and run SQL. Nothing else imports a driver."""

from collections.abc import Iterable
from importlib.util import find_spec

from twyman.engines.base import Engine
from twyman.errors import InputError, not_installed

__all__ = ["Engine", "engine_for", "open_engine"]

EMBEDDED = "duckdb"
POSTGRES_URLS, SPARK_URLS = ("postgresql://", "postgres://"), ("spark:", "sc://")  # how they start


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


def open_engine(engine: object = EMBEDDED) -> Engine:
    """A URL or a SparkSession. Drivers are imported here, so that only a job which uses one pays for it."""
    url = engine if isinstance(engine, str) else ""
    if url == EMBEDDED:
        from twyman.engines.duck import DuckEngine

        return DuckEngine()
    if url.startswith(POSTGRES_URLS):
        _require("postgresql", "psycopg")
        from twyman.engines.postgres.engine import PostgresEngine

        return PostgresEngine(url)
    if url.startswith(SPARK_URLS) or is_spark(engine, "SparkSession"):
        _require("spark", "pyspark", *["grpc"] * url.startswith("sc://"))
        from twyman.engines.spark.engine import SparkEngine

        return SparkEngine(engine)
    # What was given is not repeated, because it may hold a password.
    raise InputError(
        "That is not an engine. Use duckdb, spark:MASTER, sc://HOST:PORT or postgresql://USER@HOST/DATABASE "
        "(from Python, also a SparkSession)."
    )


def _require(extra: str, *packages: str) -> None:
    if not all(map(find_spec, packages)):
        raise not_installed("This engine", extra)
