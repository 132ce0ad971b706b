"""A database to fill and to look into, through other drivers than the ones that are tested."""

import sqlite3
from contextlib import closing
from dataclasses import dataclass

import psycopg
import pytest

from twyman.engines import open_engine
from twyman.query.relation import Field
from twyman.spec.connections import Connection
from twyman.spec.location import Location

PLAN = {"experiments": {"a": {"variants": {"control": 1, "green": 1}, "control": "control"}}}


def counting(rows):
    return f"WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < {rows})"


@dataclass
class Store:
    driver: str
    url: str

    def connect(self):
        is_file = self.driver == "sqlite"
        return closing(sqlite3.connect(self.url.removeprefix("sqlite:")) if is_file else psycopg.connect(self.url))

    def run(self, *statements):
        with self.connect() as connection:
            for statement in statements:
                cursor = connection.execute(statement)
            rows = cursor.fetchall() if cursor.description else None
            connection.commit()
        return rows

    def units(self):
        rows = "i AS user_id, CASE i % 2 WHEN 0 THEN 'control' ELSE 'green' END AS variant, i % 7 + i % 2 AS spend"
        self.run(f"CREATE TABLE units AS {counting(400)} SELECT {rows} FROM n")

    def read(self, reading, column="v", **where):
        with closing(open_engine()) as engine:
            relation = engine.attach(Location("rows", connection=Connection(url=self.url), **where))
            return engine.fetch(relation.read({"v": Field(column, reading)}))["v"].tolist()


def figures(report):
    rows = report.to_arrow().to_pylist()
    assert rows
    return rows


def assert_same(report, expected):
    close = [
        {key: pytest.approx(v) if isinstance(v, float) else v for key, v in row.items()} for row in figures(expected)
    ]
    assert figures(report) == close
    assert [(each.check, each.status) for each in report.findings] == [
        (each.check, each.status) for each in expected.findings
    ]
