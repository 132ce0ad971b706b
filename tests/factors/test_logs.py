"""Designs of factors from their logs, on a server, in the manual and in the calibration."""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import twyman
from calibration import factors as calibration
from pilot.conftest import real_shop, shop  # noqa: F401
from pilot.shop import KEY, METRICS
from server.support import KIM
from test_readme import blocks, follow
from twyman.errors import InputError
from twyman.service import apply, launch
from twyman.simulate.designs import Wish, write
from twyman.spec.document import parse
from twyman.spec.schema import json_schema


def test_the_manual(tmp_path):
    follow(blocks(Path(__file__).parents[2] / "docs/factors.md"), tmp_path)


@pytest.fixture(scope="module")
def fraction(tmp_path_factory):
    return write(Wish("fractional", units=20_000, lift=0.6), tmp_path_factory.mktemp("fraction"))


def changed(path, **keys):
    spec = json.loads(json.dumps(parse(path.read_bytes(), "spec"), default=str))
    spec["exposures"]["path"], spec["sources"]["events"]["path"] = (
        str(path.with_name(f"{each}.parquet")) for each in ("exposures", "events")
    )
    spec["metrics"]["slow"] = {"kind": "quantile", "value": "ms", "q": 0.5, "where": "event = 'page_view'"}
    spec["experiments"]["new-cart"] |= {"diagnostics": ["order_value", "slow"], "segments": []} | keys
    return spec


def test_a_fraction_finds_what_was_planted(fraction):
    report = twyman.analyze(changed(fraction))
    assert [name for name, each in report.effects.items() if each.significant] == ["reviews", "video", "timer"]
    means = {row.variant: row.estimate.treatment for row in report.results if row.metric == "orders"}
    means["none"] = report.results[0].estimate.control
    signed = [value * (1 if "video" in name else -1) for name, value in means.items()]
    assert report.effects["video"].effect == pytest.approx(sum(signed) / 8)
    truth = json.loads(fraction.with_name("truth.json").read_text())["lifts"]
    assert truth[report.factorial.responses[0].best.variant] == max(truth.values())
    assert all(len(each.terms) == 15 for each in report.factorial.responses)  # a ratio and a quantile too
    best = report.factorial.responses[0].best
    promises = {name: each.reason for name, each in report.verdicts.items() if "after launch" in each.reason}
    assert list(promises) == [best.variant]
    assert f"expect {best.expected_lift:+.1%} after launch" in promises[best.variant]


def test_a_running_plan_widens_the_intervals(fraction):
    report = twyman.analyze(changed(fraction, duration="14d", end=None, diagnostics=[]), as_of="2025-03-06")
    term = report.effects["reviews"]
    assert report.factorial.is_sequential and (term.interval[1] - term.effect) / term.se > 3
    assert "however often you look" in report.to_text()


def test_a_simulated_surface_holds_its_optimum_even_when_most_cells_are_stopped(tmp_path):
    path = write(Wish("surface", units=30_000, lift=0.9), tmp_path)
    truth = json.loads((tmp_path / "truth.json").read_text())["optimum"].values()
    spec = changed(path)
    kept = dict.fromkeys(list(spec["experiments"]["new-cart"]["variants"])[:3], 1)
    exposures = pd.read_parquet(path.with_name("exposures.parquet"))
    stop = "2025-03-15"
    served = exposures[exposures.variant.isin(kept) | (exposures.timestamp.astype(str) < stop)]
    stopped = twyman.analyze(changed(path, phases=[{"start": stop, "weights": kept}]), frames={"exposures": served})
    until = twyman.analyze(changed(path, end=stop)).surface
    assert "up to 2025-03-15" in stopped.notes[0]
    assert stopped.surface.stationary.settings == pytest.approx(until.stationary.settings, rel=0.05)
    for found in (stopped.surface, until):
        assert found.has_optimum
        assert all(low < true < high for true, (low, high) in zip(truth, found.stationary.intervals, strict=True))


def test_the_simulator_refuses_what_means_nothing(tmp_path):
    with pytest.raises(InputError, match="has no groups"):
        write(Wish("factorial", spillover=0.5), tmp_path)


def test_editors_accept_levels_in_place_of_variants():
    validator = pytest.importorskip("jsonschema").Draft202012Validator(json_schema())
    assert validator.is_valid({"experiments": {"e": {"factors": {"a": [1, 2]}}}})
    assert not validator.is_valid({"experiments": {"e": {"oec": "x"}}})


def test_a_server_serves_the_cells_and_goes_on_after_an_abort(shop):  # noqa: F811
    plan = {"factors": {"colour": ["blue", "green"], "badge": [False, True]}, "oec": "bought", "guardrails": "failed"}
    apply.apply(shop.platform, KIM, json.dumps({"metrics": METRICS, "experiments": {KEY: plan}}))
    launch.start(shop.platform, KIM, KEY)
    shop.tick()
    rates = {"green": {"purchase": 0.3}, "green-badge": {"purchase": 0.3, "error": 0.5}}
    shop.visit(2000, **rates)
    assert shop.assign(shop.enrolled["blue-badge"][0]).params == {"colour": "blue", "badge": True}
    assert set(shop.report()["effects"]) == {"colour", "badge", "colour:badge"}
    shop.tick(minutes=10)
    shop.tick(minutes=10)
    shop.visit(1500, **rates)
    shop.tick(hours=1)
    report = shop.report()
    [bought, _] = report["factorial"]["responses"]
    assert report["verdicts"]["green-badge"]["verdict"] == "abort" and "Stopped early" in str(report["notes"])
    assert bought["omitted"] == ["colour:badge"] and bought["best"]["variant"] == "green"
    assert report["effects"]["colour"]["effect"] == pytest.approx(0.1, abs=0.005)


def test_the_error_rates_meet_their_targets():
    for table in calibration.run(np.random.default_rng(1), 40):
        assert not [row.label for row in table.rows if row.misses]
