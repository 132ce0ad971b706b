"""A whole `twyman.yaml`."""

from datetime import timedelta
from typing import Annotated, Any

from pydantic import BeforeValidator, Field

from twyman.spec.experiment import Experiment
from twyman.spec.location import DateOrder, DecimalMark
from twyman.spec.metrics import Metric
from twyman.spec.serving import Delivery
from twyman.spec.values import Duration, Model, Name, Timezone, lowered


class Spelling(Model):
    """How to read files whose spelling is ambiguous."""

    encoding: str = Field("utf-8", description="The encoding of text files, such as cp1252 or utf-16.")
    sheet: Name | None = Field(None, description="The sheet of a workbook that has several.")
    decimal: DecimalMark | None = Field(None, description="The decimal mark, where 1,234 could be read two ways.")
    dates: Annotated[DateOrder | None, BeforeValidator(lowered)] = Field(
        None, description="`dmy` or `mdy`, where 01/02/2026 could be read two ways."
    )

    @property
    def spelling(self) -> dict[str, Any]:
        """These keys, as arguments of `Location`."""
        return {key: getattr(self, key) for key in Spelling.model_fields}


class Log(Spelling):
    path: Name | None = Field(None, description="A file, glob or folder, relative to this file.")
    unit: Name = Field("user_id", description="The column of the unit's id.")
    time: Name = Field("timestamp", description="The column of the time.")
    lag: Duration = Field(timedelta(0), description="How late rows may arrive. Official looks wait this long.")


class Exposures(Log):
    """A row each time that a unit saw a variant."""

    variant: Name = Field("variant", description="The column of the variant.")
    experiment: Name = Field(
        "experiment", description="The column of the experiment's key. It may be absent from a file of one experiment."
    )


class Source(Log):
    """A row an event."""

    id: Name | None = Field(None, description="A column of event ids. Rows that repeat an id count once.")


class Project(Delivery):
    """Logs, the metrics over them, and the experiments to analyse."""

    timezone: Timezone = Field("UTC", description="The zone of times that carry no offset.")
    history: Name | None = Field(None, description="A folder or glob of past JSON reports, relative to this file.")
    exposures: Exposures = Field(default_factory=lambda: Exposures.model_validate({}))
    sources: dict[Name, Source] = Field({}, description="Event logs, by name.")
    metrics: dict[Name, Metric] = Field({}, description="Metrics, by name.")
    experiments: dict[Name, Experiment] = Field(min_length=1, description="Experiments, by key.")
