"""What a scorecard shows of its design."""

from collections.abc import Callable
from importlib import import_module

from twyman.render.exhibit import Exhibit
from twyman.scorecard import Scorecard

# A module is imported only for a scorecard that has its section.
_SECTIONS: dict[str, Callable[[Scorecard], object]] = {
    "factorial": lambda card: card.factorial or card.surface,
    "bandit": lambda card: card.bandit,
    "clusters": lambda card: card.clusters,
    "replay": lambda card: card.pairs or card.switchback,
    "classical": lambda card: card.tests,
}


def exhibits(card: Scorecard) -> list[Exhibit]:
    designs = [import_module(f"{__name__}.{name}") for name, section in _SECTIONS.items() if section(card)]
    return [each for design in designs for each in design.exhibits(card)]
