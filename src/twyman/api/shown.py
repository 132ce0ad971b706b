"""What the results of `plan`, `aa` and `history` have in common: they print, and convert to JSON."""

import json
from abc import ABC, abstractmethod
from dataclasses import fields
from typing import Any

from twyman.render import document


class Shown(ABC):
    """For a dataclass, whose public fields are its JSON."""

    @abstractmethod
    def to_text(self) -> str: ...

    def to_dict(self: Any) -> dict[str, Any]:
        public = [each.name for each in fields(self) if not each.name.startswith("_")]
        return {"schema": document.SCHEMA} | {name: document.plain(getattr(self, name)) for name in public}

    def to_json(self) -> str:
        return json.dumps(self.to_dict(), indent=2, allow_nan=False)

    def __repr__(self) -> str:
        return self.to_text()
