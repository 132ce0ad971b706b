"""A design whose weights follow the results."""

from typing import Literal

from twyman.spec.designs.base import BaseDesign


class Bandit(BaseDesign):
    kind: Literal["bandit"]
