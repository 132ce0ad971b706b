"""What every step of one analysis is handed."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from twyman.analysis.commons import Commons
    from twyman.engines import Engine

Reporter = Callable[[str], None]


def silent(_: str) -> None:
    """The reporter for work that nobody is watching."""


@dataclass(frozen=True)
class Job:
    engine: "Engine"
    progress: Reporter  # told what is about to be done
    commons: "Commons | None" = None  # of the analyses that share this one's reading
