"""A whole `twyman.yaml`."""

from typing import Annotated

from pydantic import Field

from twyman.spec.connections import BY_NAME, Connection
from twyman.spec.experiment import Experiment
from twyman.spec.logs import Drops, Exposures, Identities, Source
from twyman.spec.metrics import Metric
from twyman.spec.population import Bots
from twyman.spec.serving import Delivery
from twyman.spec.templates import Templates
from twyman.spec.values import Name, Timezone


class Project(Delivery, Templates):
    """Logs, the metrics over them, and the experiments to analyse."""

    timezone: Timezone = Field("UTC", description="The zone of times that carry no offset.")
    history: Name | None = Field(None, description="A folder or glob of past JSON reports, relative to this file.")
    exposures: Exposures = Field(default_factory=lambda: Exposures.model_validate({}))
    sources: dict[Name, Source] = Field({}, description="Event logs, by name.")
    connections: Annotated[dict[Name, Connection], BY_NAME] = Field({}, description="Databases of logs, by name.")
    identities: Identities | None = Field(None, description="Links between anonymous ids, devices and accounts.")
    drops: Drops | None = Field(None, description="Clients' reports of events that they could not deliver.")
    bots: Bots = Field(default_factory=lambda: Bots.model_validate({}), description="The rules that leave bots out.")
    metrics: dict[Name, Metric] = Field({}, description="Metrics, by name.")
    experiments: dict[Name, Experiment] = Field({}, description="Experiments, by key.")
