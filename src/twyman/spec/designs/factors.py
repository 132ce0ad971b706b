"""Designs whose variants are combinations of parameters."""

from typing import Literal

from pydantic import Field

from twyman.spec.designs.base import BaseDesign
from twyman.spec.values import Names


class Factorial(BaseDesign):
    kind: Literal["factorial"]
    factors: Names = Field(min_length=1, description="The keys of `params` whose levels the variants combine.")


class Surface(BaseDesign):
    kind: Literal["surface"]
    factors: Names = Field(min_length=1, description="The numeric keys of `params` that the variants set.")
