"""Engines attach inputs and run SQL. Nothing else imports a driver."""

from twyman.engines.base import Engine
from twyman.errors import InputError

__all__ = ["Engine", "open_engine"]


def open_engine(url: str = "duckdb") -> Engine:
    if url != "duckdb":
        # The URL is not repeated, because it may hold a password.
        raise InputError("DuckDB is the only engine in this version. Leave the engine out, or set it to 'duckdb'.")
    from twyman.engines.duck import DuckEngine  # here, so that only a job pays for importing the driver

    return DuckEngine()
