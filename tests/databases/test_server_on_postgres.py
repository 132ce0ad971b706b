"""A server's other work, with PostgreSQL as its engine."""

import pytest

from databases.test_server import person
from pilot.conftest import real_shop, shop  # noqa: F401
from pilot.shop import HERE, KEY, METRICS
from server.support import KIM
from services.postgres import PASSWORD
from twyman.service import aa_tests, launch, preparing, preview

AA = {"enabled": False, "splits": 100}


@pytest.fixture
def site(shop):  # noqa: F811
    """With eight days of events."""
    for day in range(8):
        for event, step in [("view", 1), ("purchase", 3), ("error", 7)]:
            shop.track(event, [f"p{n}" for n in range(day * 100, day * 100 + 400, step)])
        shop.clock.advance(days=1)
    shop.apply()
    return shop


def test_a_preview_and_an_aa_test_are_those_of_duckdb(site, postgres, monkeypatch):
    monkeypatch.setattr("secrets.randbits", lambda _: 1)

    def on(engine):
        site.reopen(analysis={"engine": engine}, aa=AA)
        here, workspace = site.installation, site.platform.workspace(HERE)
        seen = preview.prepare(here, person("experimenter"), workspace, METRICS["bought"])(lambda _: None)
        return seen.active, list(seen.path), aa_tests.perform(here, HERE).metrics

    active, days, metrics = on("duckdb")
    assert metrics.keys() == METRICS.keys()
    assert on(postgres.url) == (pytest.approx(active), days, metrics)


def test_a_start_gets_its_gates_and_its_salt(site, postgres):
    site.reopen(analysis={"engine": postgres.url})
    launch.start(site.installation, KIM, KEY, override=["power"], reason="It is small.")
    preparing.proceed(site.installation)
    [request] = launch.requests(site.platform, HERE, KEY)
    assert (request.state, request.unbalanced) == ("started", "")
    assert request.balance


def test_an_engine_out_of_reach_fails_the_aa_test_and_not_its_metrics(site, tmp_path):
    site.reopen(analysis={"engine": f"postgresql://kim:{PASSWORD}@/shop?host={tmp_path}"}, aa=AA)
    test = aa_tests.perform(site.installation, HERE)
    assert not test.metrics
    assert "cannot be reached" in test.error
    assert PASSWORD not in test.error


def test_a_blind_treatment_gets_one_row_and_no_figures(shop, postgres):  # noqa: F811
    shop.reopen(analysis={"engine": postgres.url}, results={"table": "results"})
    shop.start(blind=True, duration="28d")
    shop.visit(300)
    shop.clock.advance(hours=1)
    assert not shop.report()["results"]
    rows = postgres.run("SELECT variant, verdict, unavailable, metric, raw_treatment, lift FROM results")
    assert rows == [("green", "continue", "Blind until it has a verdict.", None, None, None)]
