"""Joins ids up into people, so that events under any of a person's ids count, and counts those in several variants."""

from twyman.analysis.logs import Logs
from twyman.analysis.probes.lab import Lab
from twyman.analysis.probes.regrouping import numbered, sliced, summarise
from twyman.checks.effects import UnitMoments
from twyman.checks.identity import Headcount, People, SingleIds
from twyman.engines import Engine
from twyman.query import identities, sql
from twyman.query.cells import Layout
from twyman.query.identities import DIRECTORY, EDGES, HOOKS, HUBS, LINKAGE, LINKS, MEMBERS, PAIRS, PEOPLE
from twyman.query.relation import As, Field, Holds, Relation, plain_name
from twyman.query.units import UNITS
from twyman.wording import listed

MOST_COLUMNS = 10
_PATH = ("identities",)


def link(logs: Logs) -> None:
    declared, engine = logs.spec.project.identities, logs.job.engine
    if declared is None or logs.switchback:
        return
    table = logs.attach(_PATH, declared)
    logs.job.progress(f"Joining up the ids in {table.label}")
    names = _columns(logs, table, declared.ids)
    engine.stage(LINKS, identities.links(table, [Field(name, As.TEXT) for name in names]))
    collide = len(engine.fetch(identities.collisions(len(names)))["id"]) > 0
    unit_kind, event_kind = _kinds(logs, names) if collide else (None, None)
    engine.stage(PAIRS, identities.pairs(len(names), typed=collide))
    engine.stage(HUBS, identities.hubs())
    _join_up(engine)
    engine.stage(MEMBERS, identities.members(unit_kind))
    engine.stage(DIRECTORY, identities.directory(len(names), unit_kind, event_kind))
    engine.stage(LINKAGE, identities.linkage({"hubs": _size(engine, HUBS), "collide": int(collide)}))
    for stage in (LINKS, PAIRS, HUBS, EDGES, HOOKS, PEOPLE):
        engine.drop(stage)
    logs.directory = DIRECTORY


def _columns(logs: Logs, table: Relation, declared: tuple[str, ...]) -> list[str]:
    columns = [logs.column(table, _PATH, "ids", name) for name in declared] or [
        each
        for each in table.columns
        if each.name.lower().endswith("id") and each.holds not in (Holds.BOOLEAN, Holds.TIME, Holds.OTHER)
    ]
    names = list(dict.fromkeys(each.name for each in columns))
    if not 2 <= len(names) <= MOST_COLUMNS:
        raise logs.spec.error(
            (*_PATH, "ids"),
            f"a link needs 2 to {MOST_COLUMNS} columns of ids, and there are {len(names)}. Name them here. "
            f"{table.label} has {listed(each.name for each in table.columns)}.",
        )
    return names


def _kinds(logs: Logs, names: list[str]) -> tuple[int, int]:
    """The columns that the exposures' numbers and the events' are from: those of the same name, if there are any."""
    project, places = logs.spec.project, {plain_name(name): place for place, name in enumerate(names)}
    unit_kind = places.get(plain_name(project.exposures.unit))
    if unit_kind is None:
        unit_kind = max(range(len(names)), key=lambda kind: logs.job.engine.fetch(identities.units_in(kind))["n"][0])
    kinds = {places.get(plain_name(project.sources[name].unit), unit_kind) for name in logs.scans}
    if len(kinds) > 1:
        raise logs.spec.error(
            (*_PATH, "ids"),
            f"the sources are keyed by {listed(names[kind] for kind in sorted(kinds))}, and the same numbers occur in "
            "several of these columns, so one person's events could count for another. Give each kind of id a prefix.",
        )
    return unit_kind, kinds.pop() if kinds else unit_kind


def _join_up(engine: Engine) -> None:
    """Merges neighbours until no edge is left. The rounds grow with the logarithm of the largest person's ids."""
    engine.stage(PEOPLE, identities.strangers())
    engine.stage(EDGES, identities.edges())
    while _size(engine, EDGES):
        engine.stage(HOOKS, identities.hooks())
        engine.stage(PEOPLE, identities.merged_people())
        engine.stage(EDGES, identities.merged_edges())


def _size(engine: Engine, stage: str) -> int:
    return int(engine.fetch(identities.size(stage))["n"][0])


def people(lab: Lab, _: People) -> Headcount | None:
    if lab.scanned is None or lab.scanned.logs.directory != DIRECTORY:
        return None
    engine = lab.job.engine
    found = engine.fetch(identities.headcount(lab.enrolment))
    found |= engine.fetch(sql.select(sql.cols(["linked_ids", "hubs", "collide"]), LINKAGE))
    figures = {name: int(values[0]) for name, values in found.items()}
    return Headcount(numbers_collide=bool(figures.pop("collide")), **figures)


def single_ids(lab: Lab, request: SingleIds) -> dict[str, UnitMoments]:
    siblings = sql.subquery(identities.with_siblings(lab.enrolment), "siblings")
    join = sql.join(siblings, sql.col("unit", UNITS).eq(sql.col("sibling")), left=True)
    layout = Layout("has_sibling", (numbered("sibling", 2),))
    found = summarise(lab, request.metrics, {layout: sql.flag(sql.not_null(sql.col("sibling")))}, join)
    return {name: sliced(own, range(1)) for name, [own] in found.items()}
