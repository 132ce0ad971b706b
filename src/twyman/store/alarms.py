"""The alarms that the watch has raised on each run. They outlive the windows that showed them."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import asdict

from sqlalchemy import Column, Connection, Double, Integer, Table, Text, insert, select

from twyman.lifecycle.vitals import Alarm
from twyman.store.schema import environment_column, metadata

table = Table(
    "alarms",
    metadata,
    Column("id", Integer, primary_key=True),
    environment_column(),
    Column("experiment", Text, nullable=False),
    Column("version", Integer, nullable=False),
    Column("variant", Text),
    Column("metric", Text),
    Column("evidence", Text, nullable=False),
    Column("p_value", Double, nullable=False),
)


def by_run(connection: Connection, environment: str) -> defaultdict[tuple[str, int], list[Alarm]]:
    found = defaultdict(list)
    for row in connection.execute(select(table).where(table.c.environment == environment).order_by(table.c.id)):
        found[row.experiment, row.version].append(Alarm(row.variant, row.metric, row.evidence, row.p_value))
    return found


def add(connection: Connection, environment: str, experiment: str, version: int, alarms: Iterable[Alarm]) -> None:
    run = {"environment": environment, "experiment": experiment, "version": version}
    connection.execute(insert(table), [run | asdict(each) for each in alarms])
