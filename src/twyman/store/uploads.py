"""Uploaded files. Their content is here only on PostgreSQL, where another server may be the next to read it."""

from collections.abc import Iterator
from dataclasses import asdict, dataclass
from datetime import datetime
from itertools import count

from sqlalchemy import Column, Connection, ForeignKey, Integer, LargeBinary, Table, Text, delete, insert, select, update

from twyman.store.schema import Instant, metadata

table = Table(
    "uploads",
    metadata,
    Column("id", Text, primary_key=True),
    Column("environment", Text, nullable=False),
    Column("owner", Text, nullable=False),
    Column("name", Text, nullable=False),
    Column("ending", Text, nullable=False),
    Column("job", Text, nullable=False),
    Column("size", Integer, nullable=False),
    Column("uploaded_at", Instant, nullable=False),
    Column("expires_at", Instant, nullable=False),
)

parts = Table(
    "upload_parts",
    metadata,
    Column("upload", Text, ForeignKey("uploads.id", ondelete="CASCADE"), primary_key=True),
    Column("number", Integer, primary_key=True, autoincrement=False),
    Column("content", LargeBinary, nullable=False),
)


@dataclass(frozen=True)
class Upload:
    id: str
    environment: str
    owner: str
    name: str  # as the browser gave it, and only ever shown
    ending: str
    job: str  # its latest analysis
    size: int
    uploaded_at: datetime
    expires_at: datetime


def matching(connection: Connection, **equal: str) -> list[Upload]:
    """The newest first."""
    rows = select(table).filter_by(**equal).order_by(table.c.uploaded_at.desc())
    return [Upload(*row) for row in connection.execute(rows)]


def add(connection: Connection, upload: Upload) -> None:
    connection.execute(insert(table).values(asdict(upload)))


def set_job(connection: Connection, id: str, job: str) -> None:
    connection.execute(update(table).where(table.c.id == id).values(job=job))


def drop(connection: Connection, id: str) -> None:
    connection.execute(delete(table).where(table.c.id == id))


def add_part(connection: Connection, id: str, number: int, content: bytes) -> None:
    connection.execute(insert(parts).values(upload=id, number=number, content=content))


def content(connection: Connection, id: str) -> Iterator[bytes]:
    for number in count():
        if not (part := connection.scalar(select(parts.c.content).filter_by(upload=id, number=number))):
            return
        yield part
