"""A system of record: the books that a metric's total must agree with."""

from typing import Self

from pydantic import Field, model_validator

from twyman.spec.logs import Stored
from twyman.spec.values import Name, Share


class Record(Stored):
    """A row a day or a row a transaction, or else one declared total."""

    source: Name | None = Field(None, description="A key of `sources`, in place of `path`.")
    total: float | None = Field(None, description="The total over the experiment's dates, in place of `path`.")
    time: Name | None = Field(
        None, description="The column of the time or the date. Without it, `timestamp` or `date`."
    )
    value: Name | None = Field(None, description="What to add up. Without it, the rows are counted.")
    where: str | None = Field(None, description="A SQL condition that picks the rows.")
    unit: Name | None = Field(None, description="The column of the unit's id, to compare the gap between the arms.")
    tolerance: Share = Field(0.02, gt=0, description="How far the totals may differ.")

    @model_validator(mode="after")
    def _names_one_thing(self) -> Self:
        if self.is_located + (self.source is not None) + (self.total is not None) != 1:
            raise ValueError("give exactly one of `path`, `table`, `query`, `source` and `total`")
        if self.total is not None and (self.time or self.value or self.where or self.unit):
            raise ValueError("a `total` has no rows. Remove `time`, `value`, `where` and `unit`, or give a `path`")
        return self
