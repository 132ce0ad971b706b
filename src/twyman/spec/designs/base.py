"""What every kind of design can be asked."""

from abc import abstractmethod
from collections.abc import Iterator
from typing import TYPE_CHECKING

from twyman.spec.problem import Problem
from twyman.spec.values import Model

if TYPE_CHECKING:
    from twyman.spec.experiment import Experiment


class BaseDesign(Model):
    @property
    @abstractmethod
    def in_words(self) -> str: ...

    def problems(self, experiment: "Experiment") -> Iterator[Problem]:
        """Why it cannot answer its question. The paths start at the experiment's keys."""
        return iter(())
