import hmac
import json
import random
import threading
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

from launch.support import KIM, LEE, PLAN, applied, document
from server.running import eventually, running
from twyman.errors import InputError
from twyman.service import calculator, experiments, launch
from twyman.service.operator import Operator
from twyman.service.platform import Actor
from twyman.service.refusals import ConflictError
from twyman_sdk.rules import Rules


def statuses(found):
    return {each.name: each.status for each in found.gates}


def latest(platform):
    return launch.requests(platform, "production", "checkout")[-1]


def run_of(platform):
    return platform.workspace("production").runs.get("checkout")


def checked(site, **keys):
    applied(site.platform, **keys)
    launch.check(site, KIM, "checkout")
    launch.proceed(site)
    return {each.name: each for each in latest(site.platform).gates}


@pytest.mark.parametrize("days", [0, 4])
def test_without_a_week_of_events_it_starts_at_once(site, history, days):
    if days:
        history(days)
    applied(site.platform, mde="0.1%")
    found = launch.start(site, KIM, "checkout")
    assert statuses(found) == {"oec": "passed", "metrics": "skipped", "power": "skipped", "layer": "passed"}
    assert found.state == "started" and run_of(site.platform).served.share == 1


def test_an_override_needs_a_reason_and_is_audited(platform):
    applied(platform, oec=None)
    with pytest.raises(ConflictError, match="--override oec --reason"):
        launch.start(platform, KIM, "checkout")
    for names, reason, expected in [
        (["oec"], " ", "needs a reason"),
        (["oce"], "x", "'oec'"),
        (["layer"], "x", "cannot"),
    ]:
        with pytest.raises(InputError, match=expected):
            launch.start(platform, KIM, "checkout", override=names, reason=reason)
    assert run_of(platform) is None
    launch.start(platform, KIM, "checkout", override=["oec"], reason="Judged elsewhere")
    entry = next(each for each in platform.audit_log("production") if each.action == "override")
    assert (entry.actor, entry.reason, entry.detail["gate"]) == ("kim", "Judged elsewhere", "oec")
    assert [each.state for each in launch.requests(platform, "production", "checkout")] == ["refused", "started"]
    with pytest.raises(ConflictError, match="twyman restart checkout --override oec"):
        launch.restart(platform, KIM, "checkout")
    assert run_of(platform).is_running


@pytest.mark.parametrize(
    ("keys", "gate", "status"),
    [
        ({"template": "safe-rollout", "oec": None, "guardrails": ["errors"]}, "oec", "failed"),
        ({"template": "safe-rollout", "oec": None, "guardrails": {"errors": "5%"}}, "oec", "passed"),
        ({"template": "aa", "oec": None}, "oec", "skipped"),
        ({"interference": True, "unit": "device"}, "interference", "waiting"),
        ({"interference": True, "unit": "team"}, "interference", "passed"),
        ({"vulnerable": True, "unit": "team"}, "vulnerable", "waiting"),
        ({"gates": ["speed"]}, "speed", "failed"),
    ],
)
def test_a_check_judges_the_design_and_changes_nothing(platform, keys, gate, status):
    revision = applied(platform, **keys).revision
    assert statuses(launch.check(platform, KIM, "checkout"))[gate] == status
    assert platform.workspace("production").revision == revision


def test_an_approval_is_someone_elses_and_of_one_definition_and_one_run(platform):
    applied(platform, approval=True)
    launch.approve(platform, Actor("Kim (key 7)", "production"), "checkout")
    assert launch.start(platform, KIM, "checkout").state == "waiting"
    with pytest.raises(ConflictError, match="someone else"):
        launch.approve(platform, KIM, "checkout")
    launch.cancel(platform, KIM, "checkout")
    launch.approve(platform, LEE, "checkout")
    assert run_of(platform) is None
    applied(platform, {"metrics": {"views": {"kind": "count"}}}, approval=True)
    assert launch.start(platform, KIM, "checkout").state == "waiting"
    assert launch.approve(platform, LEE, "checkout").state == "started"
    assert [(each.actor, each.action) for each in platform.audit_log("production", limit=2)] == [
        ("kim", "start"),
        ("lee", "approve"),
    ]
    assert launch.restart(platform, KIM, "checkout").state == "waiting"
    experiments.stop(platform, LEE, "checkout")
    assert launch.approve(platform, LEE, "checkout").state == "dropped" and not run_of(platform).is_running


def test_room_that_is_taken_meanwhile_refuses_the_start(platform):
    applied(platform, {"experiments": {"other": PLAN | {"layer": "home"}}}, layer="home", approval=True)
    launch.start(platform, KIM, "checkout")
    launch.start(platform, KIM, "other")
    assert "other left 0%" in launch.approve(platform, LEE, "checkout").outcome and run_of(platform) is None


def test_no_series_of_commands_starts_what_was_not_approved(platform):
    draw, approved, version, starts = random.Random(1), set(), 0, 0
    applied(platform, approval=True)
    for _ in range(150):
        who, before, command = draw.choice([KIM, LEE]), run_of(platform), draw.choice("aaasssrrceex")
        with suppress(ConflictError):
            if command == "e":
                applied(platform, approval=True, description=str(version := version + 1))
                approved.clear()
            elif command == "a":
                launch.approve(platform, who, "checkout")
                approved.add(who.name)
            else:
                {"s": launch.start, "r": launch.restart, "c": launch.cancel, "x": experiments.stop}[command](
                    platform, who, "checkout"
                )
        if (after := run_of(platform)) and (not before or after.served.version > before.served.version):
            assert approved - {latest(platform).actor}
            approved, starts = set(), starts + 1
    assert starts > 5


def test_metrics_need_data_but_errors_need_not_have_fired(site, history):
    history(15)
    fine = checked(site, guardrails={"errors": "5%", "median": None, "basket": None, "bought": None}, mde="20%")
    assert (
        fine["metrics"].status == fine["power"].status == "passed" and "errors never fired" in fine["metrics"].message
    )
    assert "no data for misspelt" in checked(site, guardrails=["misspelt"])["metrics"].message
    broken = checked(site, top={"metrics": {"odd": {"kind": "count", "where": "value + 1"}}}, diagnostics=["odd"])
    assert broken["metrics"].status == "failed" and "metrics.odd.where" in broken["metrics"].message


@pytest.mark.parametrize("days", [8, 15])
def test_the_weeks_that_the_power_gate_asks_for_pass_it(site, history, days):
    history(days)
    body = PLAN | {"mde": "12%", "duration": "1w"}
    applied(site.platform)
    weeks = calculator.measure(site, "production", body).needed_weeks
    short = checked(site, **body)["power"]
    assert weeks > 1 and short.status == "failed" and f"`duration: {weeks}w`" in short.message
    assert checked(site, **body | {"duration": f"{weeks}w"})["power"].status == "passed"
    assert checked(site, mde="50%", guardrails={"revenue": "1%"})["power"].status == "failed"


def test_the_calculator_agrees_with_a_hand_calculation_and_follows_the_audience(site, history, clock):
    events = history(8)
    applied(site.platform)
    body = PLAN | {"oec": ["orders"], "mde": "20%", "duration": "1w"}
    point = calculator.measure(site, "production", body).metrics[0].planned
    week = [each for each in events if each["time"] >= clock.now.timestamp() - 7 * 86400]
    orders = dict.fromkeys((each["unit"] for each in week), 0)
    for each in week:
        orders[each["unit"]] += each["event"] == "purchase"
    assert point.units == len(orders) and point.baseline == pytest.approx(sum(orders.values()) / len(orders), rel=0.01)

    half = calculator.calculate(site.platform, "production", body | {"traffic": "50%"}).metrics[0].planned
    assert half.se == pytest.approx(point.se * 2**0.5, rel=0.01)
    french = body | {"targeting": {"country": "FR", "plan": "pro"}}
    assert calculator.calculate(site.platform, "production", french) is None
    sizing = calculator.measure(site, "production", french)
    assert sizing.metrics[0].planned.units == len(
        {each["unit"] for each in week if each["properties"]["country"] == "FR"}
    )
    assert "targeting on plan" in sizing.notes[0]
    clock.advance(days=1)
    assert calculator.calculate(site.platform, "production", body) is None


def test_a_start_serves_the_split_that_it_balanced(site, history, clock):
    events = history(8)
    applied(site.platform, traffic="60%", layer="home")
    assert launch.start(site, KIM, "checkout").state == "working" and run_of(site.platform) is None
    launch.proceed(site)
    balance = latest(site.platform).balance
    rules = Rules(site.platform.workspace("production").configuration(public=False))
    active = {each["unit"] for each in events if each["time"] >= clock.now.timestamp() - 7 * 86400}
    arms = [each.variant for unit in active if (each := rules.evaluate("checkout", unit)).enrolled]
    assert {name: arms.count(name) for name in set(arms)} == balance.after.units and balance.after.worst_z < 0.1

    experiments.stop(site.platform, KIM, "checkout")
    applied(site.platform, template="aa")
    launch.restart(site, KIM, "checkout")
    launch.proceed(site)
    assert (latest(site.platform).state, latest(site.platform).balance) == ("started", None)


def test_a_pending_start_is_dropped_by_an_edit_and_ended_by_a_cancel(site, history):
    history(8)
    applied(site.platform)
    assert launch.start(site, KIM, "checkout") == launch.start(site, KIM, "checkout")
    assert "dropped" in applied(site.platform, mde="50%").notes[-1]
    launch.start(site, KIM, "checkout")
    launch.cancel(site.platform, LEE, "checkout")
    launch.proceed(site)
    assert [each.state for each in launch.requests(site.platform, "production", "checkout")] == ["dropped", "cancelled"]
    assert run_of(site.platform) is None


@pytest.fixture
def hook():
    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            server.calls.append((self.headers, self.rfile.read(int(self.headers["Content-Length"]))))
            server.may_answer.wait(60)
            status, reply = server.answer
            with suppress(OSError):
                self.send_response(status)
                self.send_header("Location", "/elsewhere")
                self.end_headers()
                self.wfile.write(reply)

        def log_message(self, *_):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        server.calls, server.answer, server.may_answer = [], (200, b'{"passed": true}'), threading.Event()
        server.url = f"http://127.0.0.1:{server.server_port}/hidden"
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield server
        server.may_answer.set()
        server.shutdown()


@pytest.mark.parametrize(
    ("answer", "expected"),
    [
        ((200, b'{"passed": true}'), "said yes"),
        ((200, b'{"passed": false, "message": "p95 is\\n\\u001b40 ms slower"}'), "p95 is 40 ms slower"),
        ((200, b'{"passed": "false"}'), "must answer"),
        ((200, b"<html>"), "must answer"),
        ((307, b'{"passed": true}'), "status 307"),
        ((200, b'{"passed": true}' + b" " * 70_000), "over 64 KiB"),
        (None, "no answer within"),
    ],
    ids=range(7),
)
def test_only_a_webhooks_clear_yes_starts_it(site, hook, answer, expected):
    settings = {"url": hook.url, "secret": "s3", "timeout": "30s" if answer else "0.3s"}
    site.platform.operator = Operator.model_validate({"gates": {"speed": settings}})
    if answer:
        hook.answer = answer
        hook.may_answer.set()
    applied(site.platform, gates="speed")
    launch.start(site, KIM, "checkout")
    launch.proceed(site)
    found = latest(site.platform)
    assert found.state == ("started" if expected == "said yes" else "refused") and "hidden" not in repr(found)
    assert expected in next(each.message for each in found.gates if each.name == "speed")
    for headers, body in hook.calls[: None if answer else 0]:
        signed = hmac.new(b"s3", headers["Twyman-Timestamp"].encode() + b"." + body, "sha256").hexdigest()
        assert headers["Twyman-Signature"] == f"sha256={signed}" and json.loads(body)["experiment"] == "checkout"
    assert len(hook.calls) == 1 or not answer


def test_a_pending_start_survives_a_crash_of_a_real_server(tmp_path, hook):
    (folder := tmp_path / "data").mkdir()
    (folder / "operator.yaml").write_text(f"gates: {{speed: {{url: '{hook.url}'}}}}")
    with running(folder) as server:
        server.apply(json.dumps(document(gates="speed", approval=True)))
        assert server.post("/v1/experiments/checkout/start").status_code == 202
        eventually(lambda: hook.calls)
        assert server.get("/v1/experiments/checkout/launches").json()[0]["progress"] == "Asking the webhook speed"
        server.process.kill()
        server.process.wait()
    hook.may_answer.set()
    with running(folder) as server:
        done = server.command("approve", "checkout")
        assert done.returncode == 0 and "checkout in production: running" in done.stdout, done.stderr
        assert [each["run"] for each in server.get("/v1/experiments/checkout/launches").json()] == [1]
