"""The columns of a table or a query, with the fields of its composite and JSON columns."""

from collections.abc import Iterator

from sqlglot import exp

from twyman.engines.cells.text import trimmed
from twyman.engines.postgres.dialect import identifier, member
from twyman.engines.postgres.session import Session
from twyman.engines.remote.dialect import Dialect
from twyman.engines.remote.kinds import Kind
from twyman.engines.remote.native import Leaf
from twyman.engines.trees import call
from twyman.query import sql
from twyman.query.relation import Holds

_KINDS = {
    **dict.fromkeys(("int2", "int4", "int8"), Kind.INTEGER),
    **dict.fromkeys(("float4", "float8"), Kind.FLOAT),
    **dict.fromkeys(("uuid", "inet", "json", "jsonb"), Kind.TEXT),
    "numeric": Kind.DECIMAL,
    "bool": Kind.BOOLEAN,
    "date": Kind.DATE,
    "timestamp": Kind.CLOCK,
    "timestamptz": Kind.INSTANT,
}
_TEXT_CATEGORIES = "SE"  # strings and enums
_LOOKS = {"number": Holds.NUMBER, "boolean": Holds.BOOLEAN}
_SAMPLED_ROWS, _MOST_FIELDS = 10_000, 1000

_TYPE = """SELECT CAST(typname AS text), CAST(typcategory AS text), typbasetype, typtypmod >= 0, typrelid
    FROM pg_type WHERE oid = %s"""
_ATTRIBUTES = """SELECT CAST(attname AS text), atttypid, atttypmod >= 0 FROM pg_attribute
    WHERE attrelid = %s AND attnum > 0 AND NOT attisdropped AND (%s OR has_column_privilege(attrelid, attnum, 'SELECT'))
    ORDER BY attnum"""
_FIELDS = """WITH RECURSIVE found (path, value) AS (
        SELECT CAST(ARRAY[] AS text[]), document FROM ({}) sample
        UNION ALL SELECT path || key, inside.value FROM found,
        jsonb_each(CASE WHEN jsonb_typeof(found.value) = 'object' THEN found.value END) inside)
    SELECT path, mode() WITHIN GROUP (ORDER BY jsonb_typeof(value)) FROM found
    WHERE cardinality(path) > 0 AND jsonb_typeof(value) NOT IN ('object', 'null')
    GROUP BY path ORDER BY count(*) DESC, path LIMIT {}"""


class Columns:
    def __init__(self, session: Session, dialect: Dialect, source: exp.Expr) -> None:
        self._session = session
        self._dialect = dialect
        self._source = source

    def of_table(self, name: str) -> list[Leaf]:
        """Those that the role may read."""
        [(table,)] = self._session.run("SELECT CAST(CAST(%s AS regclass) AS oid)", [name])
        return self._all(self._session.run(_ATTRIBUTES, [table, False]).fetchall()) or self.of_query()

    def of_query(self) -> list[Leaf]:
        described = self._session.run(f"SELECT * FROM {self._dialect.sql(self._source)} LIMIT 0").description or ()
        return self._all([(each.name, each.type_code, each.scale is not None) for each in described])

    def _all(self, columns: list[tuple[str, int, bool]]) -> list[Leaf]:
        return [
            leaf
            for name, oid, has_scale in columns
            for leaf in self._leaves(name, exp.Column(this=identifier(name)), oid, has_scale)
        ]

    def _leaves(self, name: str, value: exp.Expr, oid: int, has_scale: bool) -> Iterator[Leaf]:
        [(type_name, category, base, base_has_scale, relation)] = self._session.run(_TYPE, [oid])
        name = trimmed(name)
        if base:  # a domain
            yield from self._leaves(name, value, base, base_has_scale)
        elif relation:
            for child, *child_type in self._session.run(_ATTRIBUTES, [relation, True]).fetchall():
                field = exp.Dot(this=exp.Paren(this=value), expression=identifier(child))
                yield from self._leaves(f"{name}.{trimmed(child)}", field, *child_type)
        elif type_name == "money":
            yield Leaf(name, sql.cast(value, "decimal"), Kind.DECIMAL)
        elif type_name == "numeric" and not has_scale:
            places = sql.select({"places": exp.Max(this=call("scale", value))}, self._source)
            yield Leaf(name, value, Kind.DECIMAL, padded=call("round", value, exp.Subquery(this=places)))
        else:
            yield Leaf(name, value, Kind.TEXT if category in _TEXT_CATEGORIES else _KINDS.get(type_name, Kind.OTHER))
            if type_name in ("json", "jsonb"):
                yield from self._fields(name, value)

    def _fields(self, name: str, document: exp.Expr) -> Iterator[Leaf]:
        """Only the names and types of the sample's fields are fetched."""
        sample = sql.select({"document": sql.cast(document, "jsonb")}, self._source).limit(_SAMPLED_ROWS)
        for path, json_type in self._session.run(_FIELDS.format(self._dialect.sql(sample), _MOST_FIELDS)):
            yield Leaf(".".join([name, *map(trimmed, path)]), member(document, path), Kind.TEXT, _LOOKS.get(json_type))
