"""Designs that randomise clusters: by a key that units have, or by partitioning a graph of their ties."""

import secrets
from collections.abc import Mapping, Sequence
from contextlib import closing
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pyarrow as pa

from twyman.analysis.cluster_table import MOST_CLUSTERS, read_clusters
from twyman.analysis.edges import read_graph
from twyman.analysis.planning.options import shares
from twyman.api.designs.groups import checked, require_plain_text
from twyman.api.designs.proposal import Proposal
from twyman.api.inputs import locate
from twyman.designs.clusters import deal, deal_halves, lists
from twyman.designs.graphs import Graph, cluster_names
from twyman.engines import engine_for, open_engine
from twyman.errors import InputError
from twyman.render.exhibit import Exhibit, Grid
from twyman.spec.location import Location
from twyman.spec.table import spelling_of
from twyman.stats.moments import Array
from twyman.wording import counted, listed, number, percent

Names = str | Sequence[str]
Variants = Names | Mapping[str, float]

_FEW = 10  # clusters in an arm
_MEANING = {
    "clusters": "All the units of a cluster get one variant, so what they do to each other stays within an arm.",
    "network": "Half of the clusters get one variant each, and in the others units are randomised one by one. If "
    "units affect each other, the two halves show different effects.",
}


@dataclass(frozen=True)
class _Clusters:
    names: Sequence[str]
    traits: Mapping[str, Array]  # to stratify by
    sentences: Sequence[str] = ()
    figures: Mapping[str, Any] = field(default_factory=dict)
    members: pa.Table | None = None


def clusters(
    table: object = None,
    *,
    by: str | None = None,
    strata: Names = (),
    graph: object = None,
    ends: Names = (),
    parts: int | None = None,
    variants: Variants = "control,treatment",
    seed: int | None = None,
    key: str | None = None,
    network: bool = False,
    engine: object = "duckdb",
    **spelling: Any,
) -> Proposal:
    """Each argument is the option of the same name in `twyman design clusters`. `table` and `graph` may be frames.

    With `network`, it is `twyman design network`.
    """
    kind, weights = "network" if network else "clusters", _weights(variants)
    if seed is not None and seed < 0:
        raise InputError(f"--seed: {seed} is negative. Choose 0 or more.")
    key, seed = key or kind, secrets.randbelow(2**31) if seed is None else seed
    engine, spelling = engine_for(engine, [table, graph]), spelling_of(spelling)
    table_at = None if table is None else locate(table, "table", **spelling)
    graph_at = None if graph is None else locate(graph, "graph", **spelling)
    found = _read(table_at, by, _names(strata), graph_at, _names(ends), parts, seed, engine)
    design: dict[str, Any] = {"kind": kind, "by": by or "cluster"}
    experiment = {"variants": weights, "control": next(iter(weights)), "design": design}
    places = {"variants": "--variants", "by": "--by"}
    if found is None:
        if network:
            raise InputError("A network design draws from known clusters. Give a table of them, or --graph.")
        checked(key, experiment, places)
        said = [
            f"A hash of each unit's {by} picks its variant. With under about 100 clusters that can leave the arms "
            "unequal: give a table of the clusters, to draw them in strata."
        ]
        return Proposal(key, experiment, [Exhibit("Clusters", _MEANING[kind], said)])

    # Ranks order text and numbers alike.
    ranks = [np.unique(each, return_inverse=True)[1] for each in found.traits.values()]
    traits = np.array(ranks).T.reshape(len(found.names), len(ranks))
    arms = (deal_halves if network else deal)(traits, list(weights.values()), np.random.default_rng(seed))
    design |= lists(found.names, arms, list(weights))
    checked(key, experiment, places | dict.fromkeys(["design", "assigned", "mixed"], "Too few clusters"))
    figures = {"clusters": len(found.names), "seed": seed, "strata": list(found.traits), **found.figures}
    exhibit = _exhibit(kind, found, arms, [*weights, *["(mixed)"] * network], seed)
    return Proposal(key, experiment, [exhibit], figures, {f"{key}-members.csv": found.members} if found.members else {})


def _names(names: Names) -> list[str]:
    return [each.strip() for each in (names.split(",") if isinstance(names, str) else names) if each.strip()]


def _weights(variants: Variants) -> dict[str, float]:
    """From `a,b`, `a=90,b=10` or a mapping."""
    if isinstance(variants, Mapping):
        variants = [f"{name}={weight}" for name, weight in variants.items()]
    items = [each.partition("=") for each in _names(variants)]
    names = [name.strip() for name, _, _ in items]
    if len(set(names)) < max(len(names), 2) or len({sign for _, sign, _ in items}) > 1:
        raise InputError("--variants: give two or more different names, as in a,b, or each with a weight: a=90,b=10.")
    try:
        split = shares([weight if sign else 1 for _, sign, weight in items])
    except InputError as error:
        raise InputError(str(error).replace("--weights", "--variants")) from None
    percents = (float(f"{100 * share:.6g}") for share in split)
    return {name: int(each) if each.is_integer() else each for name, each in zip(names, percents, strict=True)}


def _read(
    table: Location | None,
    by: str | None,
    strata: list[str],
    graph: Location | None,
    ends: list[str],
    parts: int | None,
    seed: int,
    on: object,
) -> _Clusters | None:
    if graph is not None:
        if table is not None or strata:
            raise InputError("--graph makes the clusters and their strata. Leave out the table and --strata.")
        with closing(open_engine(on)) as engine:
            return _partitioned(read_graph(engine, graph, ends), by or "cluster", parts, seed)
    if ends or parts is not None:
        raise InputError("--ends and --parts go with --graph. Name the edges, or leave them out.")
    if not by:
        raise InputError("Name the attribute that holds a unit's cluster, as in --by city, or give a --graph.")
    if table is None:
        if strata:
            raise InputError("--strata names columns of a table of the clusters. Give that table.")
        return None
    with closing(open_engine(on)) as engine:
        return _Clusters(*read_clusters(engine, table, by, strata))


def _partitioned(graph: Graph, by: str, parts: int | None, seed: int) -> _Clusters:
    units = len(graph.ids)
    parts = graph.usual_parts if parts is None else parts
    if not 4 <= parts <= min(units // 2, MOST_CLUSTERS):
        raise InputError(
            f"--parts: {counted(units, 'unit')} cannot make {counted(parts, 'cluster')}. It takes 4 to "
            f"{MOST_CLUSTERS:,} clusters, of two units or more."
        )
    require_plain_text("--graph", graph.ids.to_pylist())
    cluster = graph.partition(parts, seed)
    sizes, cut = np.bincount(cluster), graph.share_cut(cluster)
    names = cluster_names(len(sizes))
    sentences = [
        f"The graph's {counted(units, 'unit')} make {counted(len(names), 'cluster')} of {sizes.min():,} to "
        f"{sizes.max():,}, which cut {percent(cut)} of its {counted(graph.edges, 'edge')}.",
        "About that share of any spillover still crosses between the arms. Fewer clusters (--parts) cut fewer edges, "
        "and have less power.",
        f"Give the SDK each unit's cluster as the attribute `{by}`. A unit without one is not enrolled.",
    ]
    return _Clusters(
        names,
        dict(zip(("ties a unit", "share of ties cut"), graph.traits(cluster).T, strict=True)),
        sentences,
        {"units": units, "edges": graph.edges, "edges_cut": cut},
        pa.table([graph.ids, pa.array(names).take(cluster)], names=["unit", by]),
    )


def _exhibit(kind: str, found: _Clusters, arms: Array, labels: Sequence[str], seed: int) -> Exhibit:
    numeric = {name: values for name, values in found.traits.items() if values.dtype.kind in "fiu"}
    counts = np.bincount(arms, minlength=len(labels))
    rows = [
        (label, f"{counts[arm]:,}", *(number(float(values[arms == arm].mean())) for values in numeric.values()))
        for arm, label in enumerate(labels)
    ]
    how = f"within strata by {listed(found.traits)}" if found.traits else "without strata"
    sentences = [*found.sentences, f"The clusters were drawn at random {how} (--seed {seed}). Keep this first draw."]
    if counts.min() < _FEW:
        sentences.append(f"With {counts.min()} clusters in an arm, only a large effect will show: see `twyman plan`.")
    grid = Grid("The clusters of each arm, and their means", ("variant", "clusters", *numeric), rows)
    return Exhibit("Clusters", _MEANING[kind], sentences, [grid])
