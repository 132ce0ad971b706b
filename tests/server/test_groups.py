"""Designs of groups on a server."""

import time

import pytest

from collector.support import InProcess
from js.support import node
from server.reporting import Site, here
from server.running import eventually
from server.support import KIM, applied, spec
from spec.test_groups import DRAWN, HASHED, PAIRS
from twyman.designs.switchbacks import salt_of, schedule
from twyman.lifecycle.course import Incident
from twyman.service import experiments, launch
from twyman.service.installation import opened
from twyman.service.refusals import ConflictError
from twyman.service.run_spec import run_spec
from twyman.service.workers import Workers
from twyman.spec.load import from_mapping
from twyman.store.events import compactor
from twyman_sdk import Client

AB = {"variants": {"a": 50, "b": 50}, "control": "a"}
HOURLY = {"kind": "switchback", "block": "1h"}


@pytest.fixture
def installation(tmp_path, clock, monkeypatch):
    monkeypatch.setattr(compactor, "Worker", InProcess)
    monkeypatch.setattr(Workers, "run", here)
    with opened(tmp_path / "data", clock=clock) as installation:
        yield installation


def statuses(request):
    return {each.name: each.status for each in request.gates}


@pytest.mark.parametrize("design", [HASHED, PAIRS, HOURLY])
def test_they_need_no_approval_for_interference(platform, design):
    applied(platform, **AB, design=design, interference=True)
    request = launch.start(platform, KIM, "checkout")
    assert (request.state, statuses(request)["interference"]) == ("started", "passed")


def test_with_history_power_is_not_promised_and_no_salt_is_searched(installation, clock):
    site = Site(installation, clock)
    for _ in range(9):
        site.buy([f"u{n}" for n in range(300)])
        site.clock.advance(days=1)
    applied(site.platform, **AB, design=HASHED, guardrails=[], oec=["revenue"], mde="50%")
    launch.start(installation, KIM, "checkout")
    launch.proceed(installation)
    [request] = launch.requests(site.platform, "production", "checkout")
    assert (request.state, request.balance) == ("started", None), request.outcome
    assert (statuses(request)["metrics"], statuses(request)["power"]) == ("passed", "skipped")


def test_a_draw_is_not_used_again_in_silence(platform):
    applied(platform, **AB, design=DRAWN)
    launch.start(platform, KIM, "checkout")
    with pytest.raises(ConflictError, match="would not be independent"):
        launch.replicate(platform, KIM, "checkout")
    with pytest.raises(ConflictError, match="The gate `draw` failed"):
        launch.restart(platform, KIM, "checkout")
    assert launch.restart(platform, KIM, "checkout", override=["draw"], reason="Nobody had seen it.").state == "started"
    experiments.stop(platform, KIM, "checkout")
    applied(platform, **AB, design=HASHED | {"assigned": {"a": ["p", "r"], "b": ["q", "s"]}})
    assert statuses(launch.restart(platform, KIM, "checkout"))["draw"] == "passed"


def test_blocks_too_long_for_the_default_plan_do_not_start(platform):
    applied(platform, design=HOURLY | {"block": "7d"})
    with pytest.raises(ConflictError, match="holds 2 blocks"):
        launch.start(platform, KIM, "checkout")


@pytest.mark.parametrize("hours", [-1, 1])
def test_the_analysis_gets_the_salt_and_the_buckets_that_were_served(platform, clock, hours):
    variants = {"control": 2, "green": 1, "red": 1}
    applied(platform, design=HOURLY, variants=variants, salt="written")
    launch.start(platform, KIM, "checkout")
    clock.advance(hours=hours)
    workspace = platform.workspace("production")
    run = workspace.runs["checkout"].aborted(Incident("harm", "green", "bought", "", time=clock()))
    plan = from_mapping(run_spec(workspace, "checkout", run) | {"sources": {"events": {}}}).project.experiments[
        "checkout"
    ]
    assert salt_of("checkout", plan) == run.served.salt != "written"
    assert (plan.variants, set(plan.phases[-1].weights)) == (variants, {"control", "red"})


def test_python_node_and_ofrep_serve_one_schedule(server):
    server.apply(spec(design={"kind": "switchback", "block": "1s", "by": "hub_id"}))
    server.post("/v1/experiments/checkout/start").raise_for_status()
    salt = server.get("/v1/config").json()["experiments"]["checkout"]["salt"]
    context, found = {"targetingKey": "u1", "hub_id": 7}, []
    with Client(url=server.url, key=server.key("sdk")) as client:
        assert client.wait_until_ready(60)
        answer = client.assign("checkout", "u1", context)
        found.append((answer.variant, answer.until))
    script = """
        const client = new Client(given);
        await client.waitUntilReady(60_000);
        const { variant, until: end } = client.assign("checkout", "u1", { hub_id: 7 });
        await client.close();
        show([variant, end / 1000]);
    """
    found.append(node(script, {"url": server.url, "key": server.key("browser")}))
    single = server.post("/ofrep/v1/evaluate/flags/checkout", context=context).json()
    found.append((single["variant"], single["metadata"]["until"]))
    for variant, until in found:
        assert [variant] == schedule(salt, {"control": 1, "green": 1}, [int(until) - 1], "7")

    first = server.post("/ofrep/v1/evaluate/flags", context=context)
    end = next(each for each in first.json()["flags"] if each["key"] == "checkout")["metadata"]["until"]
    eventually(lambda: time.time() > end)
    assert server.post("/ofrep/v1/evaluate/flags", context=context).headers["etag"] != first.headers["etag"]


def test_a_clusters_report_counts_what_the_sdk_logged(installation, clock):
    site = Site(installation, clock)
    site.start(design=HASHED | {"by": "company_id"}, guardrails=[])
    config, events = site.platform.workspace("production").configuration(public=False), []
    with Client(config=config, sink=events.extend, clock=site.clock.now.timestamp) as client:
        for n in range(1200):
            client.assign("checkout", n, {"company_id": n % 40})
    site.send(events)
    site.buy([str(n) for n in range(0, 1200, 3)])
    report = site.report()
    assert sum(report["units"].values()) == 40
    assert report["clusters"] and report["verdicts"]["green"]["verdict"] != "invalid"
