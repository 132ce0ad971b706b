"""A scenario's logs, as a folder that `twyman analyze` reads."""

import json
import os
from collections.abc import Callable, Sequence
from dataclasses import asdict
from hashlib import sha256
from io import BytesIO
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq
from pyarrow import csv

from twyman.errors import InputError
from twyman.simulate.faults import FAULTS
from twyman.simulate.logs import generate
from twyman.simulate.scenario import Scenario

_SPEC = "twyman.yaml"
_FILES = ("exposures.parquet", "events.parquet", "accounts.csv", "books.csv", _SPEC, "truth.json")
_RECEIPT = ".twyman-simulated"  # the digests of what was written, so that only those files are ever replaced


def write(scenario: Scenario, folder: Path) -> Path:
    """Writes the logs, the spec and the truth, and returns the spec's path."""
    return write_files(folder, _FILES, lambda: _contents(scenario))


def write_files(folder: Path, names: Sequence[str], make: Callable[[], Sequence[bytes]]) -> Path:
    """`make` gives the named files' contents, once it is known that they replace nobody's. Returns the spec's path."""
    try:
        _refuse_other_files(folder, names)
        folder.mkdir(parents=True, exist_ok=True)
        contents = make()
        # The receipt goes first and keeps the old digests, so that a run that is cut short can be repeated.
        with (folder / _RECEIPT).open("a", encoding="ascii") as receipt:
            receipt.writelines(f"{_digest(content)}\n" for content in contents)
        for name, content in zip(names, contents, strict=True):
            (folder / name).write_bytes(content)
    except OSError as error:
        raise InputError(
            f"{error.filename or folder}: cannot be written ({error.strerror}). Name a folder that you can write to."
        ) from None
    return folder / _SPEC


def _refuse_other_files(folder: Path, names: Sequence[str]) -> None:
    receipt = folder / _RECEIPT
    ours = receipt.read_text(encoding="ascii", errors="replace").split() if receipt.is_file() else []
    for path in (folder / name for name in names):
        if os.path.lexists(path) and not (ours and path.is_file() and _digest(path.read_bytes()) in ours):
            raise InputError(
                f"{path}: the simulator did not write this, or it has been edited since, so it is not overwritten. "
                "Name another folder, or move the file."
            )


def _contents(scenario: Scenario) -> list[bytes]:
    logs = generate(scenario)
    fault = FAULTS[scenario.fault] if scenario.fault else None
    truth = {
        "scenario": asdict(scenario),
        "fault": fault and fault.story,
        "size": fault and fault.size_words(scenario.size),
        "lifts": logs.truth,
    }
    return [
        *map(parquet_bytes, (logs.exposures, logs.events)),
        *(_bytes(csv.write_csv, table) for table in (logs.accounts, logs.books)),
        logs.spec_text.encode(),
        f"{json.dumps(truth, indent=2, default=float)}\n".encode(),
    ]


def parquet_bytes(table: pa.Table) -> bytes:
    return _bytes(_write_parquet, table)


def _write_parquet(table: pa.Table, sink: BytesIO) -> None:
    # A dictionary of times, which never repeat, would only slow the writing.
    pq.write_table(table, sink, use_dictionary=[name for name in table.column_names if name != "timestamp"])


def _bytes(write_table: Callable[[pa.Table, BytesIO], None], table: pa.Table) -> bytes:
    sink = BytesIO()
    write_table(table, sink)
    return sink.getvalue()


def _digest(content: bytes) -> str:
    return sha256(content).hexdigest()
