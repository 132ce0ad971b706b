"""What the simulations of designs share."""

import json
from collections.abc import Callable, Mapping
from datetime import UTC, datetime
from time import time
from typing import Any, TypeAlias

import numpy as np
import pyarrow as pa

from twyman.lifecycle.configuration import configuration
from twyman.lifecycle.standalone import at_full_traffic
from twyman.simulate.files import parquet_bytes
from twyman.simulate.shop import START
from twyman.spec.document import parse
from twyman.spec.load import from_mapping
from twyman.stats.moments import Array
from twyman_sdk import Client

FILES = ("exposures.parquet", "events.parquet", "twyman.yaml", "truth.json")
ARMS = ("control", "treatment")

Columns: TypeAlias = Mapping[str, Any] | pa.Table


def client_for(text: str, clock: Callable[[], float] = time) -> Client:
    """One that serves this spec, and sends nothing."""
    document: Any = parse(text.encode(), "twyman.yaml")
    spec = from_mapping(document)
    served = at_full_traffic(spec, datetime.now(UTC), winners={}, stopped=(), held={})
    config = configuration(spec.project, served, public=False, environment="production")
    return Client(config=config, sink=lambda _: None, clock=clock)


def timestamps(micros: Array) -> Array:
    return np.asarray(np.datetime64(START, "us") + micros)


def contents(exposures: Columns, events: Columns, spec: str, truth: object) -> list[bytes]:
    """Those of `FILES`."""
    tables = pa.table(exposures), pa.table(events).sort_by("timestamp")
    return [*map(parquet_bytes, tables), spec.encode(), f"{json.dumps(truth, indent=2)}\n".encode()]
