"""Ids joined up into people: the connected components of a table of links.

A `node` is an id's text. Where numbers collide between columns, a number's node also says which column it is from.
"""

import itertools
from collections.abc import Mapping

from sqlglot import exp

from twyman.query import sql
from twyman.query.fates import lacks_id
from twyman.query.relation import Field, Relation
from twyman.query.sql import col
from twyman.query.units import FIRSTS, UNITS, WHOLE, Enrolment

LINKS, PAIRS, HUBS, EDGES, HOOKS, PEOPLE = "id_links", "id_pairs", "id_hubs", "id_edges", "id_hooks", "id_people"
MEMBERS, DIRECTORY, LINKAGE = "id_members", "id_directory", "id_linkage"
MOST_LINKS = 25  # an id with more is a shared device or a placeholder
_PRIME, _MULTIPLIER = 2**31 - 1, 1_327_217_885


def _column(kind: int) -> str:
    return f"id{kind}"


def _is_number(text: sql.Expr) -> sql.Expr:
    return exp.Trim(this=text.copy(), expression=sql.lit("0123456789")).eq("")


def _node(text: sql.Expr, kind: int | None) -> sql.Expr:
    if kind is None:
        return text
    return sql.case((_is_number(text), exp.DPipe(this=sql.lit(f"{kind}\x1f"), expression=text)), otherwise=text.copy())


def links(table: Relation, fields: list[Field]) -> exp.Query:
    """The table, with NULL for each missing id."""
    named = {_column(kind): field for kind, field in enumerate(fields)}
    ids = {name: sql.case((exp.Not(this=lacks_id(col(name, "log"))), col(name, "log"))) for name in named}
    return sql.select(ids, sql.subquery(table.read(named), "log"))


def collisions(kinds: int) -> exp.Query:
    """A row if a number is in two columns. Before sign-in a row may repeat its one id, which says nothing."""
    numbers = []
    for kind in range(kinds):
        own = col(_column(kind))
        alone = [sql.coalesce(col(_column(other)), "").neq(own.copy()) for other in range(kind)]
        numbers.append(sql.select({"id": own, "kind": sql.lit(kind)}, LINKS, where=[_is_number(own), *alone]))
    spread = {"low": exp.Min(this=col("kind")), "high": exp.Max(this=col("kind"))}
    by_id = sql.select(spread, sql.union_all(numbers), by=sql.cols(["id"]))
    return sql.select(sql.cols(["id"]), by_id, where=[col("low") < col("high")]).limit(1)


def units_in(kind: int) -> exp.Query:
    """How many units' ids a column holds."""
    own = sql.join(sql.table(UNITS), col(_column(kind)).eq(col("id")))
    return sql.select({"n": sql.count_distinct(col("unit"))}, LINKS, own)


def pairs(kinds: int, *, typed: bool) -> exp.Query:
    """Each two nodes that share a row, once in each direction."""
    nodes = [_node(col(_column(kind)), kind if typed else None) for kind in range(kinds)]
    ends = [sql.select({"a": a.copy(), "b": b.copy()}, LINKS) for a, b in itertools.permutations(nodes, 2)]
    return sql.select({}, sql.union_all(ends), where=[col("a").neq(col("b"))], by=sql.cols(["a", "b"]))


def hubs() -> exp.Query:
    degrees = sql.select({"n": sql.count()}, PAIRS, by={"hub": col("a")})
    return sql.select(sql.cols(["hub"]), degrees, where=[col("n") > MOST_LINKS])


def _shuffled(label: sql.Expr) -> sql.Expr:
    """A permutation of the labels. In a new order each round, a chain loses a steady share of its length."""
    return sql.cast(label, "bigint") * _MULTIPLIER % _PRIME


def strangers() -> exp.Query:
    """Each node but the hubs, as a person of its own."""
    hub = sql.join(sql.table(HUBS), col("a").eq(col("hub")), left=True)
    nodes = sql.select({}, PAIRS, hub, where=[sql.is_null(col("hub"))], by={"node": col("a")})
    return sql.select({"node": col("node"), "person": _shuffled(sql.over(exp.RowNumber(), order=[col("node")]))}, nodes)


def edges() -> exp.Query:
    ends = [sql.join(sql.table(PEOPLE, f"at_{end}"), col(end, PAIRS).eq(col("node", f"at_{end}"))) for end in "ab"]
    return sql.select({end: col("person", f"at_{end}") for end in "ab"}, PAIRS, *ends)


def hooks() -> exp.Query:
    """For each label that has an edge, the one that it merges into: the lowest within reach, twice over."""
    lowest = sql.select({"b": exp.Min(this=sql.least(col("a"), col("b")))}, EDGES, by=sql.cols(["a"]))
    again = sql.join(sql.subquery(lowest.copy(), "further"), col("b", "q").eq(col("a", "further")))
    return sql.select({"label": col("a", "q"), "root": col("b", "further")}, lowest, again)


def merged_people() -> exp.Query:
    hook = sql.join(sql.table(HOOKS), col("person").eq(col("label")), left=True)
    return sql.select(
        {"node": col("node"), "person": _shuffled(sql.coalesce(col("root"), col("person")))}, PEOPLE, hook
    )


def merged_edges() -> exp.Query:
    ends = [sql.join(sql.table(HOOKS, f"at_{end}"), col(end, EDGES).eq(col("label", f"at_{end}"))) for end in "ab"]
    apart = [col("root", "at_a").neq(col("root", "at_b"))]
    return sql.select({}, EDGES, *ends, where=apart, by={end: _shuffled(col("root", f"at_{end}")) for end in "ab"})


def size(stage: str) -> exp.Query:
    return sql.select({"n": sql.count()}, stage)


def members(kind: int | None) -> exp.Query:
    """The units that are linked, with their person. A hash settles who was first, since ids may follow the arms."""
    place = sql.over(exp.RowNumber(), [col("person")], [col("t"), exp.MD5(this=col("id"))])
    own = sql.join(sql.table(PEOPLE), _node(col("id"), kind).eq(col("node")))
    return sql.select(sql.cols(["person", "unit", "t", "earliest"]) | {"place": place}, UNITS, own)


def directory(kinds: int, unit_kind: int | None, event_kind: int | None) -> exp.Query:
    """Every unit's id, and each linked id for its person's first unit. `is_linked` marks the latter.

    The kinds say which column the logs' numbers are from, and are None where numbers do not collide.
    An id that was exposed and then left out, such as a bot's, lends its events to nobody.
    """
    kept = ["unit", "t", "earliest"]
    own = sql.select(sql.cols(["id", *kept], UNITS) | {"is_linked": sql.lit(0)}, UNITS)
    spellings = [col(_column(kind)) for kind in range(kinds)]
    ids = [
        sql.select({"id": each}, LINKS, where=[] if event_kind in (None, kind) else [exp.Not(this=_is_number(each))])
        for kind, each in enumerate(spellings)
    ]
    unexposed = sql.is_null(col("id", FIRSTS))
    if event_kind != unit_kind and event_kind is not None:
        # The events' 7 is then an account, whatever the device 7 saw.
        theirs = spellings[event_kind]
        taken = sql.subquery(sql.select({}, LINKS, where=[_is_number(theirs)], by={"taken": theirs.copy()}), "theirs")
        clash = sql.join(taken, col("id").eq(col("taken")), left=True)
        own = sql.select(sql.cols(["id", *kept, "is_linked"]), own, clash, where=[sql.is_null(col("taken"))])
        unexposed = sql.any_of([unexposed, _is_number(col("id", "q"))])
    linked = sql.select(
        {"id": col("id", "q")} | sql.cols(kept, MEMBERS) | {"is_linked": sql.lit(1)},
        sql.select({}, sql.union_all(ids), by=sql.cols(["id"])),
        sql.join(sql.table(PEOPLE), _node(col("id", "q"), event_kind).eq(col("node"))),
        sql.join(sql.table(MEMBERS), sql.same("person", PEOPLE, MEMBERS)),
        sql.join(sql.table(FIRSTS), sql.same("id", "q", FIRSTS), left=True),
        where=[col("place").eq(1), unexposed],
    )
    return sql.union_all([own, linked])


def linkage(facts: Mapping[str, int]) -> exp.Query:
    """One row, for the check to read later: how many ids are linked to a unit, and these facts."""
    constants = {name: sql.lit(value) for name, value in facts.items()}
    return sql.select({"linked_ids": sql.count_if(col("is_linked").eq(1))} | constants, DIRECTORY)


def _by_person(enrolment: Enrolment) -> exp.Query:
    arm = col(WHOLE.column) % len(enrolment.arms)
    columns = {"held": sql.count(), "low": exp.Min(this=arm), "high": exp.Max(this=arm.copy())}
    analysed = sql.join(sql.table(UNITS), sql.same("unit", MEMBERS, UNITS))
    return sql.select(columns, MEMBERS, analysed, where=enrolment.stayed(), by=sql.cols(["person"]))


def headcount(enrolment: Enrolment) -> exp.Query:
    def added(value: sql.Expr) -> sql.Expr:
        return sql.cast(sql.coalesce(exp.Sum(this=value), 0), "bigint")

    is_mixed = col("low") < col("high")
    columns = {"further_units": added(col("held") - 1), "mixed_people": sql.count_if(is_mixed)}
    return sql.select(columns | {"mixed_units": added(sql.case((is_mixed.copy(), col("held"))))}, _by_person(enrolment))


def with_siblings(enrolment: Enrolment) -> exp.Query:
    """The units whose person has another."""
    own = sql.join(sql.table(MEMBERS), sql.same("person", "q", MEMBERS))
    return sql.select({"sibling": col("unit")}, _by_person(enrolment), own, where=[col("held") > 1])
