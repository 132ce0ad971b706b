"""A scenario's logs, as a folder that `twyman analyze` reads."""

import json
import os
from dataclasses import asdict
from hashlib import sha256
from io import BytesIO
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq

from twyman.errors import InputError
from twyman.simulate.faults import FAULTS
from twyman.simulate.logs import generate
from twyman.simulate.plan import spec_text
from twyman.simulate.scenario import Scenario

_SPEC = "twyman.yaml"
_FILES = ("exposures.parquet", "events.parquet", _SPEC, "truth.json")
_RECEIPT = ".twyman-simulated"  # the digests of what was written, so that only those files are ever replaced


def write(scenario: Scenario, folder: Path) -> Path:
    """Writes the logs, the spec and the truth, and returns the spec's path."""
    try:
        _refuse_other_files(folder)
        folder.mkdir(parents=True, exist_ok=True)
        contents = _contents(scenario)
        # The receipt goes first and keeps the old digests, so that a run that is cut short can be repeated.
        with (folder / _RECEIPT).open("a", encoding="ascii") as receipt:
            receipt.writelines(f"{_digest(content)}\n" for content in contents)
        for name, content in zip(_FILES, contents, strict=True):
            (folder / name).write_bytes(content)
    except OSError as error:
        raise InputError(
            f"{error.filename or folder}: cannot be written ({error.strerror}). Name a folder that you can write to."
        ) from None
    return folder / _SPEC


def _refuse_other_files(folder: Path) -> None:
    receipt = folder / _RECEIPT
    ours = receipt.read_text(encoding="ascii", errors="replace").split() if receipt.is_file() else []
    for path in (folder / name for name in _FILES):
        if os.path.lexists(path) and not (ours and path.is_file() and _digest(path.read_bytes()) in ours):
            raise InputError(
                f"{path}: the simulator did not write this, or it has been edited since, so it is not overwritten. "
                "Name another folder, or move the file."
            )


def _contents(scenario: Scenario) -> list[bytes]:
    logs = generate(scenario)
    story = FAULTS[scenario.fault].story if scenario.fault else None
    truth = json.dumps({"scenario": asdict(scenario), "fault": story, "lifts": logs.truth}, indent=2, default=float)
    return [_parquet(logs.exposures), _parquet(logs.events), spec_text(scenario).encode(), f"{truth}\n".encode()]


def _parquet(table: pa.Table) -> bytes:
    sink = BytesIO()
    pq.write_table(table.sort_by("timestamp"), sink)
    return sink.getvalue()


def _digest(content: bytes) -> str:
    return sha256(content).hexdigest()
