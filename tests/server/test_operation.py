"""The server as a user runs it: real processes, the commands and the Python SDK."""

import json
import shutil
import signal
import socket

import pytest

from server.running import eventually, running, twyman
from server.support import UNITS, spec
from twyman.errors import InputError
from twyman.store import backup
from twyman.store.folder import DataFolder
from twyman_sdk import Client


def succeeds(done):
    assert done.returncode == 0, done.stderr
    return done.stdout


def refused(done):
    assert done.returncode == 2 and done.stdout == "" and "Traceback" not in done.stderr, done.stderr
    return done.stderr


def test_from_apply_to_a_report_and_a_stop(server, tmp_path):
    (tmp_path / "twyman.yaml").write_text(spec(guardrails=[]))
    assert "Add experiments.checkout" in succeeds(server.command("apply", "twyman.yaml", cwd=tmp_path))
    assert "running" in succeeds(server.command("start", "checkout"))
    with Client(url=server.url, key=server.key("sdk"), poll_interval=0.05) as client:
        assert client.wait_until_ready(60)
        variants = {unit: client.assign("checkout", unit).variant for unit in UNITS}
        for unit in UNITS[:400]:
            client.track("purchase", unit, value=10)
        assert client.flush(60)
        variants["ofrep"] = server.post("/ofrep/v1/evaluate/flags/checkout", context={"targetingKey": "ofrep"}).json()[
            "value"
        ]
        assert "exposures 1, events 1" in succeeds(server.command("erase", "u0"))
        del variants["u0"]

        report = json.loads(succeeds(server.command("report", "checkout", "--json", "--html", tmp_path / "r.html")))
        green = {unit for unit in variants if variants[unit] == "green"}
        assert report["units"] == {"control": len(variants) - len(green), "green": len(green)}
        assert report["results"][0]["raw"]["treatment"] == pytest.approx(len(green & {*UNITS[:400]}) / len(green))
        assert "checkout" in (tmp_path / "r.html").read_text() and str(server.folder) not in json.dumps(report)
        [explained] = json.loads(succeeds(server.command("explain", "u1", "--experiment", "checkout", "--json")))
        assert (explained["variant"], explained["enrolled"]) == (variants["u1"], True)

        assert json.loads(succeeds(server.command("stop", "checkout", "--reason", "Done", "--json")))["end"]
        eventually(lambda: client.assign("checkout", min(green)).reason == "stopped")
    log = succeeds(server.command("audit"))
    assert "Done" in log.splitlines()[1] and "u0" not in log


def test_the_other_commands_and_a_blocked_report(server):
    server.apply(spec())
    server.post("/v1/experiments/checkout/start", share="10%")
    assert "50%" in succeeds(server.command("share", "checkout", "50%"))
    assert "Run 1" in succeeds(server.command("restart", "checkout"))
    exposure = {"type": "exposure", "experiment": "checkout", "version": 2}
    events = [exposure | {"unit": unit, "variant": "control" if n % 5 else "green"} for n, unit in enumerate(UNITS)]
    server.post("/v1/events", events=events).raise_for_status()
    blocked = server.command("report", "checkout")
    assert blocked.returncode == 3 and "INVALID" in blocked.stdout
    succeeds(server.command("ship", "checkout"))
    succeeds(server.command("flag", "dark", "off"))
    listed = [line.split()[:4] for line in succeeds(server.command("list")).splitlines()[1:]]
    assert listed == [["checkout", "experiment", "shipped", "green"], ["dark", "flag", "off"]]


def test_refusals_are_messages(server, tmp_path):
    with socket.socket() as unheard:
        unheard.bind(("127.0.0.1", 0))
        url = f"http://127.0.0.1:{unheard.getsockname()[1]}"
        assert "No server answers" in refused(twyman("status", "x", "--url", url, "--key", "k"))
    assert "TWYMAN_KEY" in refused(twyman("status", "x", "--url", server.url))
    assert "not known" in refused(server.command("status", "x", key="wrong"))
    assert "twyman apply" in refused(server.command("status", "x"))
    assert "A server is using" in refused(twyman("serve", "--dir", server.folder, "--port", "0"))
    assert server.url.startswith("http://127.0.0.1:")


def test_explain_answers_for_a_file_without_a_server(tmp_path):
    (tmp_path / "twyman.yaml").write_text(spec(targeting={"country": ["US"]}))
    lines = succeeds(twyman("explain", "u1", "country=FR", cwd=tmp_path)).splitlines()
    assert lines[1].split()[:3] == ["checkout", "control", "no"] and "country is 'FR'" in lines[1]


def test_a_stop_a_kill_and_a_restore_lose_nothing(tmp_path):
    def expose(server, unit):
        return server.post("/ofrep/v1/evaluate/flags/checkout", context={"targetingKey": unit}).raise_for_status()

    def stored(server, unit):
        return server.post("/v1/erase", unit=unit).json()["exposures"]

    with running(tmp_path / "data") as server:
        server.apply(spec())
        server.post("/v1/experiments/checkout/start")
        key, config = server.admin, server.get("/v1/config").json()
        server.post(
            "/v1/events", events=[{"type": "exposure", "experiment": "checkout", "variant": "green", "unit": "a"}]
        )
        succeeds(twyman("backup", tmp_path / "copy", "--dir", tmp_path / "data"))
        with pytest.raises(InputError, match="A server is using"):
            backup.restore(tmp_path / "copy", tmp_path / "data")
        expose(server, "last")
        assert server.stop() == 0
    with running(tmp_path / "data") as server:
        assert stored(server, "last") == 1
        server.stop(signal.SIGKILL)
    with DataFolder(tmp_path / "data").exclusively():
        pass
    with pytest.raises(InputError, match="never overwritten"):
        backup.restore(tmp_path / "copy", tmp_path / "data")
    with pytest.raises(InputError, match="not a complete backup"):
        backup.restore(tmp_path / "data", tmp_path / "new")
    succeeds(twyman("restore", tmp_path / "copy", "--dir", tmp_path / "new"))
    with running(tmp_path / "new") as server:
        assert server.get("/v1/config", key).json() == config and stored(server, "a") == 1
    assert not any(path.stat().st_mode & 0o077 for path in (tmp_path / "copy", tmp_path / "new"))


def test_the_api_page_works_with_nothing_from_elsewhere(server):
    playwright = pytest.importorskip("playwright.sync_api", reason="Playwright is not installed")
    if not (chromium := shutil.which("chromium")):
        pytest.skip("chromium is not on PATH")
    server.apply(spec(description="<b>bold</b>"))
    with playwright.sync_playwright() as driver:
        quiet = ["--disable-gpu", "--disable-background-networking", "--disable-component-update"]
        page, requested, errors = driver.chromium.launch(executable_path=chromium, args=quiet).new_page(), [], []
        page.on("request", lambda request: requested.append(request.url))
        page.on("pageerror", lambda error: errors.append(error))
        page.goto(f"{server.url}/docs")
        page.get_by_label("Admin key").fill(server.admin)
        page.get_by_role("button").click()
        operation = page.locator("details", has=page.get_by_text("GET /v1/experiments/{key}", exact=True))
        operation.locator("summary").click()
        operation.locator("input").fill("checkout")
        operation.get_by_role("button").click()
        operation.get_by_text("<b>bold</b>").wait_for()
    assert not errors and all(url.startswith(server.url) for url in requested)
