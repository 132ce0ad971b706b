import gzip

import numpy as np
import pandas as pd
import pytest

import twyman
from clusters.towns import finding
from twyman import InputError
from twyman.api.designs.clusters import clusters
from twyman.designs.clusters import deal
from twyman.simulate.designs import Wish, write

CITIES = pd.DataFrame({"city": [f"{n:03}" for n in range(12)], "users": 2 ** np.arange(12)})
# Eight cliques of five, in a ring.
EDGES = [(f"{5 * k + a:03}", f"{5 * k + b:03}") for k in range(8) for a in range(5) for b in range(a)]
EDGES += [(f"{5 * k:03}", f"{(5 * k + 6) % 40:03}") for k in range(8)]


def test_a_graph_and_a_table_are_read_as_the_options_say(tmp_path):
    pd.DataFrame(EDGES, columns=["from", "to"]).to_csv(tmp_path / "edges.csv", index=False, encoding="utf-16")
    CITIES.to_csv(tmp_path / "cities.csv", index=False, encoding="utf-16")
    assert clusters(graph=tmp_path / "edges.csv", seed=0, encoding="utf-16").figures["edges"] == 88
    assert clusters(tmp_path / "cities.csv", by="city", seed=0, encoding="utf-16").figures["clusters"] == 12


@pytest.mark.parametrize("weights", [(1, 1), (3, 1), (33, 33, 34), (5, 3, 2)])
def test_each_cluster_has_the_planned_chances_and_each_arm_its_share(weights):
    rng, shares = np.random.default_rng(0), np.array(weights) / sum(weights)
    traits = rng.random((23, 2))
    dealt = np.array([deal(traits, weights, rng) for _ in range(1000)])[..., None] == np.arange(len(weights))
    assert np.abs(dealt.mean(0) - shares).max() < 0.06
    assert np.abs(dealt.sum(1) - 23 * shares).max() < 1


def test_clusters_of_like_size_are_split_between_the_arms():
    draws = [clusters(CITIES, by="city", seed=seed).experiment["design"]["assigned"]["control"] for seed in (1, 1, 2)]
    assert draws[0] == draws[1] != draws[2]
    assert all([int(name) // 2 for name in each] == list(range(6)) for each in draws)


@pytest.mark.parametrize(
    ("name", "head", "row"),
    [
        ("edges.txt", "# Friends\n# from\tto\n", "{}  {}\n"),
        ("edges.txt.gz", "", "{}\t{}\t1.5\n"),
        ("edges.csv", "user,friend\n", "{},{}\n"),
        ("edges.csv", "", "{},{}\n"),
    ],
)
def test_a_graph_is_cut_between_its_cliques(tmp_path, name, head, row):
    repeated = [*EDGES, EDGES[5][::-1], ("000", "000")]
    text = (head + "".join(row.format(*each) for each in repeated)).encode()
    (tmp_path / name).write_bytes(gzip.compress(text) if name.endswith("gz") else text)
    proposal = clusters(graph=tmp_path / name, seed=0, network=True)
    assert (proposal.figures["edges"], proposal.figures["edges_cut"]) == (88, pytest.approx(8 / 88))
    members = pd.read_csv(proposal.write(tmp_path / "twyman.yaml")[1], dtype=str)
    assert list(members.unit) == [f"{n:03}" for n in range(40)]
    assert (members.groupby(members.index // 5).cluster.nunique() == 1).all()
    assert len(proposal.experiment["design"]["mixed"]) == 4


@pytest.mark.parametrize(
    ("table", "options", "words"),
    [
        (None, {}, "--by city"),
        (None, {"by": "city", "network": True}, "known clusters"),
        (CITIES[:3], {"by": "city"}, "1 cluster"),
        (CITIES.iloc[[0, 0, 1]], {"by": "city"}, "'000' has several rows"),
        (CITIES.assign(users=[None, *range(11)]), {"by": "city"}, "'000' has no users"),
        (CITIES, {"by": "city", "variants": "a,a"}, "--variants"),
        (None, {"graph": pd.DataFrame(EDGES, columns=["a", "b"]), "parts": 30}, "--parts"),
    ],
)
def test_what_cannot_be_designed_is_refused(table, options, words):
    with pytest.raises(InputError, match=words):
        clusters(table, **options)


def test_a_line_with_one_id_is_refused_by_its_number(tmp_path):
    (tmp_path / "edges.txt").write_text("# Friends\n1 2\n3\n")
    with pytest.raises(InputError, match="line 3"):
        clusters(graph=tmp_path / "edges.txt")


@pytest.mark.parametrize(("spillover", "status", "verdict"), [(0.0, "pass", "ship"), (0.9, "warn", "inconclusive")])
def test_interference_spoils_only_where_there_is_spillover(tmp_path, spillover, status, verdict):
    report = twyman.analyze(write(Wish("network", units=12_000, spillover=spillover), tmp_path))
    found, result = finding(report, "interference"), report.result("orders", "treatment")
    assert (found.status, report.verdicts["treatment"].verdict) == (status, verdict)
    assert result.spoiled_by == (("interference",) if spillover else ())
    by_unit, by_cluster, gap = found.chart.lines[0].values
    assert (by_cluster, gap) == pytest.approx((result.estimate.difference, by_cluster - by_unit))
    assert by_unit == pytest.approx(0.4 * (1 - spillover), abs=0.12)
    assert sum(report.units.values()) == 60


def test_units_lost_from_the_mixed_half_block(tmp_path):
    path = write(Wish("network", units=4000), tmp_path)
    exposures = pd.read_parquet(tmp_path / "exposures.parquet")
    is_mixed = exposures.groupby("cluster").variant.transform("nunique") == 2
    kept = exposures[~(is_mixed & (exposures.variant == "control") & (exposures.index % 2 == 0))]
    assert "mixed clusters" in finding(twyman.analyze(path, frames={"exposures": kept}), "srm").message
