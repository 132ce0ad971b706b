"""Reports over the collector's events, on a clock that is turned by hand."""

import signal
from concurrent.futures import ThreadPoolExecutor
from datetime import timedelta

import pytest

import twyman
from collector.support import InProcess
from server.reporting import Site, here
from server.running import eventually
from server.support import KIM, UNITS, applied, assignments, spec
from twyman.errors import InputError
from twyman.service import apply, erasure, experiments, launch, reports
from twyman.service.installation import opened
from twyman.service.packing import pack, unpack
from twyman.service.platform import Actor
from twyman.service.refusals import BusyError, FailedError
from twyman.service.workers import Workers
from twyman.simulate import Scenario, write
from twyman.store.events import compactor
from twyman_sdk import Client


@pytest.fixture
def real_site(tmp_path, clock, monkeypatch):
    monkeypatch.setattr(compactor, "Worker", InProcess)
    with opened(tmp_path / "data", allow=[tmp_path], clock=clock) as installation:
        yield Site(installation, clock)


@pytest.fixture
def site(real_site, monkeypatch):
    monkeypatch.setattr(Workers, "run", here)
    return real_site


def total(report, metric):
    return next(row for row in report["results"] if row["metric"] == metric and row["segment"] is None)


def units(report):
    return sum(report["units"].values())


def test_a_report_has_only_its_own_runs_exposures(site):
    site.start(__timezone="Asia/Tokyo")
    first = site.expose()
    site.clock.advance(days=1)
    site.expose({"old-segment": "green"}, seconds=-2, version=None)
    launch.restart(site.platform, KIM, "checkout")
    site.expose(first, seconds=3)  # from a client that has not polled yet
    site.expose(dict(list(assignments(site.platform).items())[:300]), version=2)
    site.expose({"slow-clock": "green"}, seconds=-4, version=2)
    site.expose({"segment": "control"}, seconds=1, version=None)
    site.expose({"staff": "green"}, version=2, warm_up=True)
    site.send([{"type": "exposure", "experiment": "checkout", "variant": "green", "unit": "staging"}], "staging")
    assert units(site.report()) == 302
    assert units(site.report(run=1)) == len(UNITS) + 1
    with pytest.raises(InputError, match="no run 3"):
        site.report(run=3)


def test_a_stopped_run_keeps_its_plan_and_takes_new_diagnostics(site):
    site.start()
    variants = site.expose()
    site.buy(UNITS[:200])
    site.clock.advance(days=1)
    experiments.stop(site.platform, KIM, "checkout")
    site.buy(UNITS[200:])
    edits = {"variants": {"control": 9, "red": 1}, "overrides": {"qa": "red"}, "metrics__bought__where": "false"}
    applied(site.platform, **edits, diagnostics=["views"])
    report = site.report()
    green = [unit for unit in UNITS if variants[unit] == "green"]
    assert total(report, "bought")["raw"]["treatment"] == pytest.approx(len({*green} & {*UNITS[:200]}) / len(green))
    assert total(report, "views") and report["progress"]["planned_days"] == 14


def test_no_data_and_unseen_properties_are_explained(site):
    slow = {"kind": "count", "where": "milliseconds > 900 AND cached", "goal": "decrease"}
    keys = {"metrics__slow": slow, "guardrails": ["slow"], "segments": ["browser"], "covariates": ["age"]}
    applied(site.platform, **keys)
    with pytest.raises(InputError, match="twyman start checkout"):
        site.report()
    site.start(**keys)
    site.expose({"u": "a"}, experiment="another")
    site.expose({"backdated": "green"}, seconds=-3600)
    empty = site.report()
    assert (empty["units"], empty["results"]) == ({"control": 0, "green": 0}, [])
    assert empty["verdicts"]["green"]["verdict"] == "continue"
    for format in ("text", "html"):
        assert b"no exposure yet" in site.reports.report(KIM, "checkout", format=format)
    site.expose()
    assert "No event has been tracked yet" in site.report()["notes"][0]
    site.buy(UNITS[:200])
    report = site.report()
    assert all(f"`{name}`" in " ".join(report["notes"]) for name in ("milliseconds", "cached", "browser", "age"))
    assert total(report, "bought")["estimate"] and total(report, "slow")["estimate"] is None


def test_links_drops_and_numbered_events_reach_the_analysis(site):
    site.start()
    site.expose()
    site.send([{"type": "link", "unit": f"account-{unit}", "alias": unit} for unit in UNITS])
    site.send([{"type": "dropped", "unit": "u1", "count": 2}])
    site.buy([f"account-{unit}" for unit in UNITS], stream="s", sequence=1)
    report = site.report()
    statuses = {each["check"]: each["status"] for each in report["findings"]}
    assert total(report, "bought")["raw"]["control"] == 1
    assert "skipped" not in (statuses["identity"], statuses["telemetry_loss"])


def test_testers_whom_a_browser_enrolled_are_left_out(site):
    member = {"variants": {"a": 1, "b": 1}, "control": "a", "holdout": "checkout", "overrides": {"qa-2": "b"}}
    site.start(overrides={"qa-1": "green"}, experiments__member=member)
    site.expose(assignments(site.platform) | {"qa-1": "control", "qa-2": "green"})
    assert units(site.report()) == len(UNITS)


def test_an_accounts_events_are_found_by_their_property(site):
    site.start(unit="account")
    site.expose({f"a{n}": ("control", "green")[n % 2] for n in range(200)})
    for n in range(100):
        site.buy([f"user-{n}"], properties={"account_id": f"a{n}"})
    assert total(site.report(), "bought")["raw"]["control"] == 0.5


def test_an_event_without_its_accounts_id_is_a_bad_row(site):
    site.start(unit="account")
    site.expose({f"a{n}": ("control", "green")[n % 2] for n in range(200)})
    site.send(
        [{"type": "track", "event": "purchase", "unit": "u", "properties": {"account_id": f"a{n}"}} for n in range(100)]
    )
    site.buy(["a150", "a151", "a152"])  # users whose ids happen to be accounts' too
    report = site.report()
    [finding] = [each for each in report["findings"] if each["check"] == "bad_rows"]
    assert finding["count"] == 3 and total(report, "bought")["raw"]["control"] == 0.5


def test_units_that_are_forced_or_not_enrolled_are_not_analysed_though_they_buy(site):
    site.start(overrides={"qa": "green"}, traffic="50%")
    with Client(
        config=site.platform.workspace("production").configuration(public=False), sink=(sent := []).extend
    ) as client:
        enrolled = [unit for unit in ["qa", *UNITS] if client.assign("checkout", unit).enrolled]
    site.send([each | {"time": site.clock.now.timestamp()} for each in sent])
    site.buy({"qa", *UNITS} - {*enrolled})
    report = site.report()
    assert units(report) == len(enrolled) < 600 and "qa" not in enrolled
    assert not any(each["used"] for each in report["inputs"] if each["name"] == "events")


@pytest.mark.parametrize("blind", [False, True])
def test_hidden_results_are_revealed_only_on_the_record(site, blind):
    site.start(**({"blind": True, "duration": "14d"} if blind else {}))
    site.expose(None if blind else {unit: "control" if n % 4 else "green" for n, unit in enumerate(UNITS)})
    site.buy(UNITS[:300])
    assert site.report()["results"] == [] and site.platform.audit_log("production")[0].action == "start"
    assert site.report(reveal=True, reason="Debugging")["results"]
    [entry] = site.platform.audit_log("production", limit=1)
    assert (entry.action, entry.actor, entry.reason) == ("reveal", "kim", "Debugging")


def test_retention_removes_old_events_and_the_report_says_so(site):
    site.start()
    variants = site.expose()
    site.clock.advance(days=3)
    site.expose(dict(list(variants.items())[:100]))
    erasure.expire(site.platform, site.log, timedelta(days=2))
    report = site.report()
    assert units(report) == 100 and "Retention has removed" in report["notes"][0]


def test_outside_logs_give_the_report_of_analyze_in_every_form(site, tmp_path):
    write(Scenario(units=2000), tmp_path / "shop")
    site.clock.advance(days=10_000)
    expected, actor = twyman.analyze(tmp_path / "shop"), Actor("kim", "analysts")
    apply.apply(site.platform, actor, (tmp_path / "shop/twyman.yaml").read_text(), folder=str(tmp_path / "shop"))
    card = unpack(site.reports.report(actor, expected.experiment, format="msgpack"))
    assert (card.verdicts, card.units) == (expected.verdicts, expected.units)
    assert [row.raw.difference for row in card.results] == pytest.approx([r.raw.difference for r in expected.results])
    rebuilt = twyman.Report.of(unpack(pack(expected)), sql=(), read_files=frozenset())
    assert (rebuilt.to_json(), rebuilt.to_text(), rebuilt.to_html()) == (
        expected.to_json(),
        expected.to_text(),
        expected.to_html(),
    )


def test_a_report_refuses_a_link_out_of_the_allowed_folders(site, tmp_path, tmp_path_factory):
    (tmp_path / "logs").mkdir()
    apply.apply(site.platform, KIM, spec(exposures__path="logs"))
    (tmp_path / "logs/more").symlink_to(tmp_path_factory.mktemp("elsewhere"))
    with pytest.raises(InputError, match=r"exposures.path: .*outside the folders"):
        site.report()


def test_reports_are_bounded_and_a_dead_process_is_a_clear_failure(real_site, monkeypatch):
    site = real_site
    monkeypatch.setattr(reports, "MOST_WAITING", 0)
    limited = reports.Reports(site.platform, site.log, site.reports._exposures, site.reports._workers, 1)
    site.start()
    with ThreadPoolExecutor(1) as pool:
        first = pool.submit(limited.report, KIM, "checkout")
        [process] = eventually(lambda: list(limited._workers.processes))
        process.send_signal(signal.SIGSTOP)
        try:
            with pytest.raises(BusyError):
                limited.report(KIM, "checkout")
        finally:
            process.kill()
        with pytest.raises(FailedError):
            first.result()
    assert b"no exposure yet" in limited.report(KIM, "checkout")
