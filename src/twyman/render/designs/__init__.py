"""What a scorecard shows of its design."""

from twyman.render.designs import bandit, classical, clusters, factorial, replay
from twyman.render.exhibit import Exhibit
from twyman.scorecard import Scorecard


def exhibits(card: Scorecard) -> list[Exhibit]:
    return [each for design in (factorial, bandit, clusters, replay, classical) for each in design.exhibits(card)]
