"""What the digest and the health checks remember: small JSON documents, each with a topic and a name."""

from typing import Any

from sqlalchemy import JSON, Column, ColumnElement, Connection, Table, Text, delete, insert, select

from twyman.store.schema import environment_column, metadata

memos = Table(
    "memos",
    metadata,
    environment_column(primary_key=True),
    Column("topic", Text, primary_key=True),
    Column("name", Text, primary_key=True),
    Column("body", JSON, nullable=False),
)


def _of(environment: str, topic: str) -> ColumnElement[bool]:
    return (memos.c.environment == environment) & (memos.c.topic == topic)


def get(connection: Connection, environment: str, topic: str, name: str) -> Any:
    return connection.scalar(select(memos.c.body).where(_of(environment, topic), memos.c.name == name))


def last(connection: Connection, environment: str, topic: str, most: int) -> list[Any]:
    """Those whose names come last, in order."""
    rows = select(memos.c.body).where(_of(environment, topic)).order_by(memos.c.name.desc()).limit(most)
    return list(connection.scalars(rows))[::-1]


def put(connection: Connection, environment: str, topic: str, name: str, body: object) -> None:
    connection.execute(delete(memos).where(_of(environment, topic), memos.c.name == name))
    connection.execute(insert(memos).values(environment=environment, topic=topic, name=name, body=body))
