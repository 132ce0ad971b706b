"""The commands of a run, against a real server."""

import json

from pilot.shop import spec
from server.running import eventually, running


def test_a_run_is_paused_noted_corrected_and_replicated(tmp_path):
    (tmp_path / "twyman.yaml").write_text(spec({"bought": {"kind": "conversion", "where": "event = 'paid'"}}))
    with running(tmp_path / "data") as server:

        def output(*arguments):
            done = server.command(*arguments, cwd=tmp_path)
            assert done.returncode == 0, done.stderr
            return done.stdout

        server.apply(spec(ramp=[{"share": "10%", "hold": "1h"}, {"share": "100%"}]))
        server.post("/v1/experiments/checkout/start").raise_for_status()
        assert json.loads(output("pause", "checkout", "--json"))["state"] == "paused"
        resumed = output("resume", "checkout")
        assert "step 1 of 2" in resumed and "100 units, of which 0 have arrived" in resumed
        output("note", "checkout", "Back after the outage")
        assert "It now decides checkout" in output("correct", "bought", "--reason", "The event was renamed")
        assert "2, a rerun of run 1" in output("replicate", "checkout")
        story = output("timeline", "checkout")
        assert story.index("pause") < story.index("Back after the outage") < story.index("The event was renamed")

        assert server.post("/v1/experiments/checkout/refresh").json()["scorecard"]["is_refreshing"]
        eventually(lambda: 'twyman_scorecards_total{outcome="empty",speed="daily"}' in server.get("/metrics").text)
        assert "no official look" in output("looks", "checkout")

        decided = output("decide", "checkout", "drop", "Nobody noticed")
        assert "drop, on run 2" in decided and "Nobody noticed" in decided and "`twyman stop checkout`" in decided
        path, body = "/v1/experiments/checkout/decide", {"choice": "ship", "learned": "It is faster"}
        for mistake, status in [({"choice": "maybe"}, 400), ({"learned": " "}, 400), ({"revision": 1}, 409)]:
            assert server.post(path, **body | mistake).status_code == status
        assert server.post(path.replace("checkout", "other"), **body).status_code == 404
        found = server.post(path, **body).json()
        assert found["state"] == "running" and body.items() <= found["decision"].items()
        assert "Traceback" not in server.log
