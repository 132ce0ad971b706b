"""What a job found, as bytes for the database. Reading them builds plain data, and can call nothing else."""

import io
import pickle
from dataclasses import is_dataclass
from enum import Enum
from typing import Any

from twyman.errors import InputError

_PLAIN = {
    "builtins": {"set", "frozenset", "range"},
    "collections": {"Counter"},
    "datetime": {"date", "datetime", "timedelta", "timezone"},
    "numpy": {"dtype", "ndarray"},
    "numpy._core.multiarray": {"scalar", "_reconstruct"},
}


class _Reader(pickle.Unpickler):
    def find_class(self, module: str, name: str) -> Any:
        if name in _PLAIN.get(module, ()):
            return super().find_class(module, name)
        found = super().find_class(module, name) if module.startswith("twyman.") and "." not in name else None
        is_ours = isinstance(found, type) and found.__module__ == module
        if is_ours and (is_dataclass(found) or issubclass(found, tuple | Enum | InputError)):  # type: ignore[arg-type]
            return found
        raise pickle.UnpicklingError(f"A job's result cannot hold {module}.{name}.")


def pack(result: object) -> bytes:
    return pickle.dumps(result, 4)


def unpack(packed: bytes) -> Any:
    return _Reader(io.BytesIO(packed)).load()
