"""Designs that randomise groups of units: clusters, regions and blocks of time."""

from datetime import timedelta
from typing import Literal

from pydantic import Field

from twyman.spec.designs.base import BaseDesign
from twyman.spec.values import Duration, Name, Names

_BY = "The attribute that names a unit's group, which is also a column of the exposures."


class Clusters(BaseDesign):
    kind: Literal["clusters"]
    by: Name = Field(description=_BY)
    assigned: dict[Name, Names] = Field(
        {}, description="Each variant with its clusters, drawn beforehand. Without it, a hash assigns them."
    )


class Network(BaseDesign):
    kind: Literal["network"]
    by: Name = Field(description=_BY)
    assigned: dict[Name, Names] = Field(description="Each variant with the clusters that get it whole.")
    mixed: Names = Field(description="The clusters whose units are randomised one by one.")


class Pairs(BaseDesign):
    kind: Literal["pairs"]
    by: Name = Field(description=_BY)
    pairs: tuple[tuple[Name, Name], ...] = Field(
        description="Matched regions, as the coin fell: the control's, then the treatment's."
    )


class Switchback(BaseDesign):
    kind: Literal["switchback"]
    block: Duration = Field(gt=timedelta(0), description="How long everyone keeps one variant.")
    washout: Duration = Field(timedelta(0), description="How much of the start of each block is not analysed.")
    by: Name | None = Field(None, description="An attribute, such as the city, whose values switch independently.")
