"""What a key allows."""

from dataclasses import dataclass
from typing import Literal


@dataclass(frozen=True)
class Grant:
    environment: str
    scope: Literal["admin", "sdk", "browser", "ingest"]
