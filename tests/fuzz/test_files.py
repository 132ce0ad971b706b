"""What programs write: tables, cells, summaries and stored reports. And the expressions that are run on them."""

import csv
import gzip
import io
import json
from contextlib import closing
from pathlib import Path

import pytest

import twyman
from fuzz.damage import PIECES, TEXTS, as_bytes, as_json, cases, damaged, scrambled, survives
from twyman.analysis.history.past import Past
from twyman.engines import open_engine
from twyman.query.expression import Reader
from twyman.query.relation import As, Field
from twyman.spec.location import Location

REPORT = json.loads((Path(__file__).parents[1] / "history/stored/schema-1.json").read_bytes())
TITLED = b'Export of 2026-03-02\n\nid,"arm",spent,seen\n1,a,"1,200.50",2026-03-02 09:00\n2,b,3,2026-03-03 10:00\n'
ROWS = [{"id": n, "arm": "ab"[n % 2], "cart": {"spent": n / 2, "items": [n]}, "seen": "2026-03-02"} for n in range(3)]
CELLS = {
    As.NUMBER: ["1,200.50", "1.200,50", "$12", "(3)", "12%", "1e3", "1 200"],
    As.INTEGER: ["12", "-3"],
    As.BOOLEAN: ["yes", "FALSE"],
    As.INSTANT: ["2026-03-02T09:00:00+01:00", "13/03/2026 9:00 PM", "1772442000", "Mar 2, 2026", "46083.5"],
    As.CLOCK: ["2026-03-02 09:00:00.123", "1772442000000"],
}
SUMMARY = [
    {"metric": metric, "variant": variant, "day": day, "units": 500 * day, "mean": 2.0 + day / 9, "variance": 1.5}
    for metric in ("spent", "seen")
    for variant in ("control", "b")
    for day in (1, 2)
]
EXPRESSIONS = [
    "event IN ('a', 'b') AND NOT amount BETWEEN 1 AND 2.5",
    "CASE WHEN event LIKE 'a%' ESCAPE '!' THEN round(amount / 2, 1) ELSE coalesce(amount, 0) END > 1",
    "regexp_matches(lower(event), '^a+') OR extract(hour FROM timestamp) >= 9",
    "date_diff('day', timestamp, TIMESTAMP '2026-03-09' + INTERVAL 1 DAY) < CAST(amount AS DECIMAL(9, 2))",
    "(extra ->> '$.a[0]') IS NOT NULL AND split_part(event, '-', 1) = left(event, 2) || 'x'",
]


@pytest.fixture(scope="module")
def engine():
    with closing(open_engine()) as opened:
        yield opened


@pytest.fixture
def saved(tmp_path):
    def save(name, raw):
        (path := tmp_path / name).write_bytes(raw)
        return path

    return save


def columns(engine, path, reading=As.TEXT):
    relation = engine.attach(Location(label=path.name, path=path.name, folder=path.parent))
    fields = {f"c{n}": Field(column.name, reading) for n, column in enumerate(relation.columns)}
    return engine.fetch(relation.read(fields))


def as_csv(rows):
    csv.writer(text := io.StringIO()).writerows(rows)
    return as_bytes(text.getvalue())


def json_lines(rows):
    return b"\n".join(map(as_json, rows))


@pytest.mark.parametrize(
    ("name", "good"),
    [
        ("t.csv", TITLED),
        ("t.csv", b"sep=;\r\n# note\r\nid;arm\r\n1;a\r\n2;b\r\n"),
        ("t.csv.gz", gzip.compress(TITLED, mtime=0)),
        ("t.jsonl", json_lines(ROWS)),
        ("t.json", json.dumps(ROWS, indent=1).encode()),
    ],
    ids=["titled", "declared", "gzip", "lines", "array"],
)
def test_a_scrambled_file(engine, saved, name, good):
    assert columns(engine, saved(name, good))
    for random in cases(15):
        survives(lambda raw: columns(engine, saved(name, raw)), scrambled(random, good))


def test_damaged_json_rows(engine, saved):
    for random in cases(15):
        survives(lambda rows: columns(engine, saved("t.jsonl", json_lines(rows))), damaged(random, ROWS))


@pytest.mark.parametrize("reading", CELLS, ids=lambda each: each.name)
def test_scrambled_cells(engine, saved, reading):
    pieces = [*PIECES[:30], *map(as_bytes, TEXTS)]

    def read(cells):
        return columns(engine, saved("t.csv", as_csv([["x"], *([cell] for cell in cells)])), reading)

    assert read(CELLS[reading][:1])
    for random in cases(8):
        good = random.choice(CELLS[reading])
        odd = random.choice([random.choice(TEXTS), scrambled(random, good.encode(), pieces).decode(errors="replace")])
        survives(read, random.choice([[odd], [good, odd]]))


@pytest.mark.filterwarnings("error::RuntimeWarning")
def test_a_damaged_summary(saved):
    def read(rows):
        report = twyman.analyze(saved("s.jsonl", json_lines(rows)), summary=True, oec="spent", duration="3d")
        return json.dumps(report.to_dict(), allow_nan=False), str(report)

    assert read(SUMMARY)
    for random in cases(10):
        survives(read, damaged(random, SUMMARY))


@pytest.mark.filterwarnings("error::RuntimeWarning")
def test_a_damaged_report_in_a_history(saved):
    good = Past.model_validate(REPORT).model_dump(mode="json") | {"schema": 1}  # only what is read
    rerun = saved("rerun.json", as_json(good | {"experiment": "rerun", "lineage": {"replicates": good["experiment"]}}))

    def read(report):
        return twyman.history(saved("past.json", as_json(report)), rerun).to_text()

    assert read(good)
    for random in cases(20):
        survives(read, damaged(random, good))


def test_scrambled_expressions(engine, saved):
    path = saved("e.csv", b"event,amount,timestamp,extra\na,1.5,2026-03-02 09:00,{}\n")
    relation = engine.attach(Location(label=path.name, path=path.name, folder=path.parent))
    words = [word.encode() + b" " for text in EXPRESSIONS for word in text.replace("(", "( ").split()]
    pieces = [*words, *PIECES[:30], b"()", b"::", b"->", b"*", b"NULL", b"1e999", b"9" * 5000, b"(" * 200]

    def read(text):
        return [how(text).sql("duckdb") for how in (Reader(relation).condition, Reader(relation).number)]

    assert all(map(read, EXPRESSIONS))
    for random in cases(400):
        survives(read, scrambled(random, random.choice(EXPRESSIONS).encode(), pieces).decode(errors="replace"))
