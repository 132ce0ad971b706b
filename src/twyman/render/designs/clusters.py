"""The exhibits of clusters."""

from collections.abc import Iterator

from twyman.render.exhibit import Exhibit
from twyman.scorecard import Scorecard


def exhibits(card: Scorecard) -> Iterator[Exhibit]:
    return iter(())
