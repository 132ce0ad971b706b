"""A system of record: the books that a metric's total must agree with."""

from pydantic import Field

from twyman.spec.logs import Stored
from twyman.spec.values import Name, Share


class Record(Stored):
    time: Name = Field("timestamp", description="The column of the time or the date.")
    value: Name | None = Field(None, description="What to add up. Without it, the rows are counted.")
    tolerance: Share = Field(0.02, gt=0, description="How far the totals may differ.")
