"""Every cell and every expression has the value that it has on DuckDB, row by row."""

from contextlib import closing
from datetime import UTC, date, datetime
from decimal import Decimal
from functools import reduce

import numpy as np
import pyarrow as pa
import pytest

from analysis import expressions
from portability.support import on
from twyman.analysis import crawlers
from twyman.engines import open_engine
from twyman.engines.postgres.dialect import dialect as postgres_dialect
from twyman.errors import InputError
from twyman.query import dates, salts, sql
from twyman.query.expression import Reader
from twyman.query.relation import As, Field
from twyman.spec.location import Location
from twyman_sdk.hashing import bucket

NAN, INF = float("nan"), float("inf")
# The clocks skip 02:30 on 29 March in Berlin, and show it twice on 25 October. São Paulo's skipped the fourth.
CLOCKS = [
    "2026-03-29 02:30",
    "2026-10-25 02:30",
    "2026-10-25 01:59:59.25",
    "2018-11-04 00:30",
    "1969-12-28 23:00",
    None,
]
CELLS = {
    "bit": [1, 2, 3, 4, 5, 6],
    "id": [7, -1, 2**62 + 1, 0, None, 12],
    "x": [7.0, -2.5, NAN, 12345678.5, None, 1e-5],
    "huge": [1e20, INF, -0.0, 2.0**60, 0.1, 1e15],
    "money": [Decimal("7.00"), Decimal("9.99"), Decimal("-0.50"), None, Decimal("123456789012345678.00"), Decimal(0)],
    "flag": [True, False, None, True, True, False],
    "day": [date(2026, 3, 29), date(2018, 11, 4), None, date(1969, 1, 1), date(2026, 1, 1), date(2024, 12, 30)],
    "clock": [each and datetime.fromisoformat(each) for each in CLOCKS],
    "moment": [each and datetime.fromisoformat(each).replace(tzinfo=UTC) for each in CLOCKS],
    "written": ["2026-03-02T10:00+02:00", "2026-03-02 09:00:00.1234569Z", " 2026-10-25 02:30:00", "2026-03-02",
                "N/A", "0"],
    "counted": ["1772445600", "1772445600123", "1772445600123456789", "1772445600.5", "2026-03-02 10:00:00 UTC", ""],
    "epoch": [1772445600, 1772445600123, 1772445600123456, 1772445600123456789, 0, None],
    "digits": [" 1.5", "-2e3", "NaN", "yes", "null", "-inf"],
    "word": ["TRUE", "n", "1", "0.0", "", None],
}  # fmt: skip
READINGS = {
    As.TEXT: [name for name in CELLS if name != "huge"],
    As.NUMBER: ["id", "x", "huge", "money", "flag", "digits", "word"],
    As.INTEGER: ["id"],
    As.BOOLEAN: ["flag", "word"],
    As.INSTANT: ["day", "clock", "moment", "written", "counted", "epoch"],
    As.CLOCK: ["day", "clock", "moment", "written", "epoch"],
}

EVENTS = {
    "bit": [1, 2, 4, 8, 16, 32, 64, 128],
    "timestamp": [*CELLS["clock"], datetime(2026, 3, 1, 13, 59, 1, 700000), datetime(2024, 12, 30)],
    "event": ["buy", " Buy\u00a0", "view", None, "ΟΔΟΣ", "İIı", "Straße", "a\\b_%\n"],
    "url": ["/shop/hats", "/shop/", "/Help/50%", "/", "", "Z${x}", "é 12 a{b", None],
    "amount": [2.5, -4.0, None, 10.0, 0.0, 1.0, -2.675, 1000.0],
    "items": [1, 2, 0, 3, 0, -2, None, 7],
    "is_new": [True, False, None, True, False, True, True, False],
    "code": ["1", " 2.5", "x", "", None, "-3", "1e2", "7"],
    "extra": ['{"a": {"b": 1.5}}', '{"a": {"b": "c"}}', "{}", None, '{"a": [4]}', '{"a": null}', "[]", '{"a": true}'],
    "agent": ["Googlebot/2.1", "Mozilla/5.0 (X11; Linux) Firefox/1", "curl/8.1", None, "", "bingbot", "x", "Wget/1"],
}
UNITS = ("hour", "day", "week", "month", "year")
FURTHER = [
    "amount % 0.1", "amount % items", "-bit % 3", "amount // 2", "length(url) // 2", "length(url) / 2", "0 / items",
    "amount / items > 5", "ln(amount)", "log(amount)", "log(2, amount)", "floor(log10(amount))", "sqrt(amount)",
    "exp(amount)", "power(amount, 0.5)", "power(amount, items)", "round(amount)", "round(amount, 2)",
    "round(amount, -1)", "ceil(amount / items)", "sign(amount)", "CAST(amount AS INT)", "CAST(is_new AS BIGINT)",
    "CAST(amount AS BOOLEAN)", "CAST(amount AS TEXT)", "CAST(amount AS DECIMAL(9, 1)) * 2", "TRY_CAST(code AS INT)",
    "amount" + " / items" * 30, "bit / (items / (amount / items))", "sqrt(round(ln(amount / items + 9), 1))",
    "TRY_CAST(code AS DOUBLE)", "nullif(items, 0)", "if(is_new, 1, 2.5)",
    "lower(event)", "upper(event)", "trim(event)", "ltrim(url, '/s')", "rtrim(event)", "event = 'οδοσ'",
    "event = 'III'",
    "event < 'b'", "url > 'a'", "least(event, url)", "event LIKE 'a\\b%'", "event NOT ILIKE 'STRA%'", "url LIKE '%!'",
    "url NOT LIKE '%!%' ESCAPE '!'", "url = 'z${x}'", "ends_with(url, 's')", "strpos(url, 'o')", "left(url, -2)",
    "right(url, -2)", "right(url, items::INT)", "substring(url, 2)", "substring(url, 0, 3)", "substring(url, -3, 2)",
    "substring(url, 4, -2)", "substring(url, items::INT, 2)", "split_part(url, '/', -1)", "concat(event, url, 1)",
    "event || url", "extra ->> '$.a.b'", "json_extract_string(extra, '$.a[0]')",
    r"regexp_matches(url, '\bshop\b')", r"regexp_matches(event, '^\w+$')", "regexp_matches(event, '%$')",
    "regexp_matches(event, '%.')", "regexp_matches(event, '(?s)%.')", "regexp_matches(event, 'BUY|οδο', 'i')",
    "regexp_matches(url, '[[:upper:]&]|a{b')", "regexp_full_match(url, '/|/shop')", r"regexp_extract(url, '\d+')",
    "regexp_extract(url, '(?i)/(?P<first>SHOP|help)/(.*)', 2)", r"regexp_matches(url, '\Q${\E')",
    "year(timestamp)", "week(timestamp)", "hour(timestamp)", "dayofweek(timestamp)", "isodow(timestamp)",
    "extract(dow FROM timestamp)", "extract(second FROM timestamp)", "extract(doy FROM timestamp)",
    "extract(quarter FROM timestamp)", "epoch(timestamp)", "extract(epoch FROM timestamp) % 60", "date(timestamp)",
    "date_trunc('week', timestamp)", "date_trunc('hour', timestamp)", "date_trunc('quarter', timestamp)",
    *(f"date_diff('{unit}', TIMESTAMP '2026-03-02 10:30:00', timestamp)" for unit in UNITS),
    "date(timestamp) - DATE '2026-03-02'", "timestamp + INTERVAL 90 MINUTE", "timestamp - INTERVAL '1 month'",
    "epoch(timestamp - TIMESTAMP '2026-03-02')", "timestamp < TIMESTAMPTZ '2026-03-01 15:00:00+02'",
    "timestamp BETWEEN '2018-11-04 00:15' AND '2018-11-04 00:45'",
]  # fmt: skip


def differences(place, rows, query_of, **options):
    """The columns of a query whose values are not DuckDB's."""
    answers = []
    for engine, location in zip(("duckdb", place.engine), place.locations(pa.table(rows), **options), strict=True):
        with closing(open_engine(engine)) as opened:
            names, query = query_of(opened.attach(location))
            found = opened.fetch(query.order_by(sql.col("bit")))
        answers.append({name: found[f"v{n}"].tolist() for n, name in enumerate(names)})
    expected, found = answers
    return {
        name: (values, expected[name])
        for name, values in found.items()
        if values != [pytest.approx(v, rel=1e-12, nan_ok=True) if isinstance(v, float) else v for v in expected[name]]
    }


def as_text(value):
    return sql.cast(value, "text")


@on("reader", "spark")
@pytest.mark.parametrize("zone", ["UTC", "CET"])
def test_stored_and_written_cells(place, zone):
    fields = [Field(name, reading) for reading, names in READINGS.items() for name in names]

    def query_of(relation):
        read = {f"v{n}": field for n, field in enumerate(fields)}
        values = {
            key: sql.col(key) if field.reading is As.NUMBER else as_text(sql.col(key)) for key, field in read.items()
        }
        rows = relation.read(read | {"bit": Field("bit", As.INTEGER)})
        return fields, sql.select(values | sql.cols(["bit"]), rows)

    assert not differences(place, CELLS, query_of, timezone=zone)


@on("reader", "spark")
def test_a_decimal_keeps_its_places_as_text(place):
    values = {"price": (["1.50", "-0.50", "7.00"], 9), "rate": (["0.50", "-0.25", "0.00"], 2)}
    values["tiny"] = ["0.00000010", "-0.00000001", "1.00000000"], 12
    rows = {
        name: pa.array(map(Decimal, texts), pa.decimal128(digits, len(texts[0].partition(".")[2])))
        for name, (texts, digits) in values.items()
    }

    def query_of(relation):
        fields = {f"v{n}": Field(name, As.TEXT) for n, name in enumerate(values)} | {"bit": Field("bit", As.INTEGER)}
        return list(values), sql.select(sql.cols(fields), relation.read(fields))

    assert not differences(place, rows | {"bit": [1, 2, 3]}, query_of)


@on("analyst", "spark")
def test_the_expressions_of_users(place):
    texts = [*expressions.CONDITIONS, *expressions.VALUES, *FURTHER]
    are_times = ("date(timestamp)", "timestamp + ", "timestamp - I", "date_trunc")

    def query_of(relation):
        reader = Reader(relation)
        trees = [reader.anything(f"CASE WHEN true THEN {each} END") for each in texts]  # each column as its own type
        trees = [as_text(tree) if text.startswith(are_times) else tree for text, tree in zip(texts, trees, strict=True)]
        agent = reader.anything("agent")
        trees.append(sql.exp.RegexpLike(this=agent, expression=sql.lit(crawlers.pattern())))
        rows = relation.read({name: field for field, name in reader.names.items()} | {"bit": Field("bit", As.INTEGER)})
        return [*texts, "crawlers"], sql.select({f"v{n}": t for n, t in enumerate(trees)} | sql.cols(["bit"]), rows)

    assert not differences(place, EVENTS, query_of)


@pytest.mark.parametrize("level", ["1 / ({})", "sqrt({})", "round({}, 2)", "length(substring(url, {}, -2))"])
def test_nesting_that_would_multiply_an_expression_is_refused(level):
    """This would never end, if each level translated its operand anew."""
    text = reduce(lambda inner, _: level.format(inner), range(20), "amount")
    with closing(open_engine()) as engine:
        tree = Reader(engine.attach(Location("it", frame=pa.table(EVENTS)))).number(text)
    with pytest.raises(InputError, match="nested too deeply for PostgreSQL"):
        postgres_dialect("default").sql(tree)


@on("analyst", "spark")
def test_a_span_of_dates_is_tested_on_the_stored_column(place):
    _, location = place.locations(pa.table(CELLS), timezone="CET")
    start, end = (int(datetime(2026, 3, day, 23, tzinfo=UTC).timestamp()) * 10**6 for day in (28, 29))
    with closing(open_engine(place.engine)) as engine:
        relation = engine.attach(location)
        for name in ("day", "clock", "moment"):
            fields = {"t": Field(name, As.INSTANT), "bit": Field("bit", As.INTEGER)}
            assert engine.fetch(relation.read_near(fields, "t", dates.Span(start, end)))["bit"].tolist() == [1]


@on("analyst", "spark")
def test_the_hash_is_the_sdks(place):
    ids = ["42", "łukasz", "Côte d'Ivoire", *(f"user-{n}" for n in range(200))]
    _, location = place.locations(pa.table({"id": ids}))
    with closing(open_engine(place.engine)) as engine:
        rows = engine.attach(location).read({"id": Field("id", As.TEXT)})
        found = engine.fetch(
            sql.select({"id": sql.col("id"), "at": salts.bucket(sql.lit("pepper:"), sql.col("id"))}, rows)
        )
    assert np.array_equal(found["at"], [bucket("pepper", each) for each in found["id"]])
    assert sorted(found["id"]) == sorted(ids)


@on("reader", "spark")
def test_a_cell_that_could_be_misread_is_refused(place):
    _, location = place.locations(pa.table({"amount": ["1.5", "1,234"], "seen": ["2026-03-02", "03/02/2026"]}))
    for field, shown in [(Field("amount", As.NUMBER), "1,234"), (Field("seen", As.INSTANT), "03/02/2026")]:
        with closing(open_engine(place.engine)) as engine:
            relation = engine.attach(location)
            with pytest.raises(InputError, match=f"^sample.*, column '{field.column}': '{shown}' is not a .*`query`.$"):
                engine.fetch(relation.read({"v": field}))
