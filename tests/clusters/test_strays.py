"""Exposures to another variant than the cluster's."""

import numpy as np
import pandas as pd
import pytest

import twyman
from clusters.towns import finding, listed, logs, spec

OTHER = {"control": "treatment", "treatment": "control"}


@pytest.fixture(scope="module")
def town():
    frames = logs()
    return frames, twyman.analyze(spec(listed(), diagnostics=[]), frames=frames)


@pytest.mark.parametrize(("count", "status"), [(24, "pass"), (150, "warn"), (450, "block")])
def test_a_stray_keeps_its_clusters_variant_and_counts_as_a_unit(town, count, status):
    frames, clean = town
    exposures = frames["exposures"]
    strays = exposures[:count].assign(variant=exposures.variant.map(OTHER))
    log = pd.concat([exposures[count // 2 :], strays])  # half of them saw both
    report = twyman.analyze(spec(listed(), diagnostics=[]), frames=frames | {"exposures": log}, reveal=True)
    found = finding(report, "multiple_variants")
    assert (found.status, found.count, finding(report, "srm").status) == (status, count, "pass")
    assert report.units == clean.units
    assert report.result("orders").raw.difference == pytest.approx(clean.result("orders").raw.difference)


def test_strays_do_not_select_the_small_clusters():
    """Only the large clusters gain, and one row in 200 strays: nearly every large cluster has one."""
    rng = np.random.default_rng(0)
    city = np.repeat(np.arange(80), np.repeat([20, 1000], 40))
    is_treated, strays = city % 2 == 1, rng.random(len(city)) < 0.005
    y = rng.normal(10, 1, len(city)) + (is_treated ^ strays) * (city >= 40)
    table = pd.DataFrame({"city": city, "variant": np.where(is_treated ^ strays, "B", "A"), "y": y})
    report = twyman.analyze(table, cluster="city", oec="y")
    assert report.units == {"A": 40, "B": 40}
    assert report.result("y").estimate.difference == pytest.approx(1000 / 1020, abs=0.05)
    pure = table[~table.city.isin(city[strays])].groupby("variant").y.mean()
    assert pure["B"] - pure["A"] < 0.8
