"""Several logs on one database, and ways to look at what they keep."""

import io
from pathlib import Path

import psycopg
import pyarrow.parquet as pq
import pytest

from collector.support import Clock
from twyman.service.watching.feed import Feed
from twyman.store.events import open_log

everywhere = pytest.mark.parametrize("site", ["folder", "s3"], indirect=True)
on_s3 = pytest.mark.parametrize("site", ["s3"], indirect=True)


def follow(log):
    feed = Feed("production")
    log.subscribe(feed.put)
    log.drain()
    with log.history("production", 0) as (paths, feed.position):
        return feed, pq.read_table(paths["events"])["value"].to_pylist() if paths else []


def values(tables):
    return [value for _, table in tables for value in table["value"].to_pylist()]


class Site:
    def __init__(self, root, database, seaweed):
        self.root, self.database, self.seaweed = root, database, seaweed
        self.location = self.new_location("store")
        self.clock, self.logs = Clock(), []

    def new_location(self, name):
        return self.seaweed.location() if self.seaweed else str(self.root / name)

    def open(self, name, **options):
        options = {"database": self.database, "location": self.location} | options
        self.logs.append(open_log(self.root / name, self.clock, **options))
        return self.logs[-1]

    def start(self, name, **options):
        log = self.open(name, **options)
        log.start()
        return log

    def sql(self, text):
        with psycopg.connect(self.database, autocommit=True) as connection:
            cursor = connection.execute(text)
            return cursor.fetchall() if cursor.description else None

    def objects(self):
        """What is in the store, by name, but for the marker."""
        if self.seaweed:
            found = {path: self.seaweed.files.cat_file(path) for path in self.seaweed.files.find(self.location)}
        else:
            found = {path: path.read_bytes() for path in Path(self.location).rglob("*") if path.is_file()}
        return {Path(path).name: content for path, content in found.items() if Path(path).name != "twyman-log"}

    def listed(self):
        return {name for (name,) in self.sql("SELECT name FROM log_files")}

    def traces(self, text):
        """The files that hold the text, in the store or on any server."""
        files = list(self.objects().items())
        for path in self.root.rglob("*.parquet"):
            try:
                files.append((path.name, path.read_bytes()))
            except FileNotFoundError:
                continue
        parquet = [(name, content) for name, content in files if name.endswith(".parquet")]
        return [name for name, content in parquet if text in str(pq.read_table(io.BytesIO(content)).to_pylist())]
