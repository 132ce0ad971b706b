import json

from alerts.receivers import web_server
from server.running import running, twyman
from server.support import spec
from twyman_sdk import Client


def test_alerts_and_health_on_a_real_server(tmp_path, hook):
    with web_server() as broken:
        broken.answer = lambda body: 500
        routes = {"hook": hook.url, "broken": {"url": broken.url, "environments": "staging"}}
        (tmp_path / "operator.yaml").write_text(json.dumps({"alerts": routes, "aa": {"enabled": False}}))
        with running(tmp_path) as server:
            server.apply(spec())
            sent = server.command("alerts", "--test")
            assert (sent.returncode, len(hook.received)) == (0, 1)
            assert "-> hook: sent at" in sent.stdout
            unsent = server.command("alerts", "--test", key=server.key("admin", "staging"))
            assert unsent.returncode == 2
            assert "-> broken: waiting after 1 attempt" in unsent.stdout
            assert len(server.get("/v1/alerts").json()) == 1
            assert server.post("/v1/alerts/retry").json() == {"deliveries": 0}

            assert server.command("health").stdout.count("It cannot tell yet.") == 3
            client = Client(url=server.url, key=server.key("sdk"))
            for number in range(1500):
                client.track("purchase" if number % 3 else "view", f"u{number % 1100}", value=number % 17)
            client.close()
            tested = server.command("health", "--test")
            assert "split 1,100 real ids" in tested.stdout
            assert json.loads(server.command("health", "--json").stdout)["metrics"]["revenue"]["rate"]["splits"] == 1000
            assert len(server.get("/v1/health/aa").json()) == 1
            assert "s3cret" not in server.log + server.get("/v1/audit").text + unsent.stdout + unsent.stderr
            assert "Traceback" not in server.log


def test_a_mistake_in_the_settings_stops_the_server_from_starting(tmp_path):
    (tmp_path / "operator.yaml").write_text("alerts:\n  chat: s3cret\n")
    refused = twyman("serve", "--dir", tmp_path, "--port", "0")
    assert refused.returncode == 2
    assert "operator.yaml, line 2" in refused.stderr
    assert "s3cret" not in refused.stderr
