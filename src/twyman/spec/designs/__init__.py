"""The key `design`: what is randomised, and how, where that is more than units into fixed variants."""

from typing import Annotated

from pydantic import Field

from twyman.spec.designs.bandit import Bandit
from twyman.spec.designs.factors import Factorial, Surface
from twyman.spec.designs.groups import Clusters, Network, Pairs, Switchback

Design = Annotated[Factorial | Surface | Bandit | Clusters | Network | Pairs | Switchback, Field(discriminator="kind")]
