"""What a server lets a spec reach, and where it puts its results."""

import json
from contextlib import closing

import pytest

from databases.support import counting
from pilot.conftest import real_shop, shop  # noqa: F401
from pilot.shop import HERE, KEY, spec, total
from server.support import KIM
from services.postgres import PASSWORD
from twyman.engines import open_engine
from twyman.engines.limits import current
from twyman.errors import InputError
from twyman.service import apply, editing, exchange, operator, venue
from twyman.service.operator import Analysis
from twyman.service.outside import AllowedFolders
from twyman.spec.location import Location
from twyman.store.people import Person

OUTSIDE = {
    "exposures": {"connection": "shop", "query": "SELECT user_id, variant, '2020-03-02' AS timestamp FROM units"},
    "sources": {"events": {"connection": "shop", "table": "events"}},
}


def person(role):
    return Person(**dict.fromkeys(Person.__dataclass_fields__) | {"email": "ann@example.org", "role": role})


@pytest.fixture
def site(shop):  # noqa: F811
    return shop


def test_a_server_reads_the_operators_connection_and_keeps_its_secret(site, postgres, monkeypatch, caplog):
    postgres.units()
    purchase = "i user_id, date '2020-03-03' AS timestamp, 'purchase' AS event"
    postgres.run(f"CREATE TABLE events AS {counting(100)} SELECT {purchase} FROM n")
    monkeypatch.setenv("SHOP_URL", postgres.url)
    site.reopen(connections={"shop": "${SHOP_URL}"})
    own = {"connections": {"shop": {"driver": "/no/such/library.so", "url": "x://kim:hunter2@h"}}}
    applied = apply.apply(site.platform, KIM, spec(more=OUTSIDE | own))
    assert "are not stored" in applied.notes[0]
    report = site.report()
    assert total(report, "bought")["raw"]["control"] == 0.25
    workspace = site.platform.workspace(HERE)
    shown = [applied, report, site.platform.audit_log(HERE), workspace.bodies, exchange.export(workspace, KEY)]
    assert not any(secret in repr([shown, site.platform.operator]) + caplog.text for secret in (PASSWORD, "hunter2"))
    site.reopen()
    with pytest.raises(InputError, match="this server has no connection 'shop'"):
        site.report()


def test_a_spec_cannot_bring_its_own_connection(site):
    with pytest.raises(InputError, match="this server has no connection 'shop'"):
        site.apply(more=OUTSIDE | {"connections": {"shop": "${HOME}"}})
    with pytest.raises(InputError, match="holds no table"):
        site.apply(more={"sources": {"events": {"table": "t"}}})


@pytest.mark.parametrize("log", [{"query": "SELECT 1"}, {"table": "text.`/tmp/a`"}, {"table": "Text.logs"}])
def test_spark_takes_no_query_until_the_operator_allows_it(site, log):
    site.reopen(analysis={"engine": "spark:local[1]"})
    with pytest.raises(InputError, match="spark_queries"):
        site.apply(more={"sources": {"events": log}})
    site.reopen(analysis={"engine": "spark:local[1]", "spark_queries": True})
    site.apply(more={"sources": {"events": log}})


@pytest.mark.parametrize("log", [{"query": "SELECT 1"}, {"table": "t", "connection": "shop"}, {"path": "a.csv"}])
def test_only_an_admin_names_a_log(site, sqlite, log):
    site.reopen(connections={"shop": sqlite.url})
    site.apply()
    ann, metric = person("experimenter"), {"kind": "count", "record": log}
    with pytest.raises(InputError, match="cannot be named here"):
        editing.save(site.platform, ann, HERE, ("metrics", "new"), metric, revision=None)
    for text in (spec(metrics={"new": metric}), spec(more={"sources": {"events": log}}), spec(more={"drops": log})):
        with pytest.raises(InputError, match="cannot be named here"):
            exchange.take_in(site.platform, ann, HERE, text, revision=None)


def test_others_may_build_on_an_admins_source(site, sqlite):
    site.reopen(connections={"shop": sqlite.url})
    site.apply(more=OUTSIDE)
    saved = editing.save(
        site.platform, person("experimenter"), HERE, ("metrics", "n"), {"kind": "count"}, revision=None
    )
    assert [each.subject for each in saved.changes] == ["metrics.n"]
    moved = OUTSIDE | {"exposures": {"query": OUTSIDE["exposures"]["query"]}}
    with pytest.raises(InputError, match=r"exposures\.connection.*cannot be named here"):
        exchange.take_in(site.platform, person("experimenter"), HERE, spec(more=moved), revision=None)


def test_a_query_on_duckdb_stays_in_the_allowed_folders(tmp_path):
    allowed, private = tmp_path / "allowed", tmp_path / "allowed" / "data"
    for folder in (tmp_path, allowed, allowed / "logs", private):
        folder.mkdir(exist_ok=True)
        (folder / "a.csv").write_text("v\n1\n")
    (allowed / "logs" / "link.csv").symlink_to(tmp_path / "a.csv")
    (allowed / "out").symlink_to(tmp_path)
    with venue.entered(Analysis(), AllowedFolders((allowed,), (private,))), closing(open_engine()) as engine:
        for name in ("a.csv", "logs/a*.csv"):
            assert engine.attach(Location("rows", query=f"FROM '{allowed / name}'")).columns
        for name in ("../a.csv", "logs/../../a.csv", "data/a.csv", "logs/link.csv", "logs/l*", "out/a.csv"):
            with pytest.raises(InputError, match="disabled by configuration"):
                engine.attach(Location("rows", query=f"FROM read_csv('{allowed / name}')"))
        for query in ("SELECT getenv('HOME')", "SET enable_external_access = true"):
            with pytest.raises(InputError):
                engine.attach(Location("rows", query=query))


def test_the_schedule_writes_its_scorecards_and_outlives_a_failure(site, sqlite):
    site.reopen(connections={"bi": sqlite.url}, results={"table": "results", "connection": "bi"})
    site.start()
    site.week(60)
    query = "SELECT DISTINCT environment, experiment, run FROM results WHERE metric = 'bought'"
    assert sqlite.run(query) == [(HERE, KEY, 1)]
    sqlite.run("ALTER TABLE results DROP COLUMN lift")
    assert site.report()["results"]
    assert "were not written" in site.alerts()[-1].title


def test_a_worker_runs_under_the_operators_limits(site, tmp_path):
    def limits(*_):
        return current().memory, current().spill_folder.parent

    (spill := tmp_path / "spill").mkdir()
    site.reopen(analysis={"memory_limit": "1GB", "spill_folder": str(spill)})
    document = json.loads(spec(more={"sources": {"events": {}}, "exposures": {}}))
    assert site.installation.reports.with_logs(HERE, document, KEY, limits) == (10**9, spill)
    assert not list(spill.iterdir())


def test_a_server_runs_on_postgres_over_the_collectors_log(site, postgres):
    site.start()
    site.visit(300)
    site.clock.advance(hours=1)
    expected = total(site.report(), "bought")["raw"]
    site.reopen(analysis={"engine": postgres.url, "memory_limit": "1GB"}, results={"table": "results"})
    assert total(site.report(), "bought")["raw"] == pytest.approx(expected)
    assert postgres.run("SELECT raw_control FROM results WHERE metric = 'bought'") == [
        (pytest.approx(expected["control"]),)
    ]


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"analysis": {"engine": "mysql://kim:hunter2@h"}}, "not an engine"),
        ({"analysis": {"memory_limit": "lots"}}, "not a size"),
        ({"results": {"table": "t"}}, "needs a `connection`"),
    ],
)
def test_a_mistake_in_the_settings_stops_the_server(tmp_path, settings, message):
    (tmp_path / "operator.yaml").write_text(json.dumps(settings))
    with pytest.raises(InputError, match=message) as caught:
        operator.load(tmp_path)
    assert "hunter2" not in str(caught.value)
