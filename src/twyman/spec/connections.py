"""Databases that sources are streamed from."""

from pydantic import Field

from twyman.spec.values import Model, Name


class Connection(Model):
    driver: Name = Field(description="The ADBC driver.")
