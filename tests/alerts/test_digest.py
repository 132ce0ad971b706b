"""From a real collector's events, through the scheduler's stored scorecards, to a real mail server."""

import numpy as np

from alerts.events import record
from server.support import KIM, applied
from twyman.service import delivery, digest, health, launch
from twyman.service.installation import opened
from twyman_sdk import Client

SETTINGS = """
url: https://ab.example.org
owners: {url: "MAIL", domains: example.org, kinds: digest}
aa: {enabled: false}
digest: {hour: 12}
"""


def visit(installation):
    """The treatment is 4% quicker on one browser."""
    platform, events, random = installation.platform, [], np.random.default_rng(0)
    client = Client(config=platform.workspace("production").configuration(public=False), sink=events.extend)
    for number in range(3000):
        unit, browser = f"u{number}", ("Safari", "Edge", "Opera")[number % 3]
        is_quicker = client.assign("checkout", unit, {"browser": browser}).variant == "green" and browser == "Safari"
        client.track("done", unit, value=random.normal(9.6 if is_quicker else 10, 0.5))
    client.close()
    record(installation, events)


def test_the_owner_is_told_of_a_move_once_at_the_digests_hour(tmp_path, clock, mail):
    (tmp_path / "operator.yaml").write_text(SETTINGS.replace("MAIL", mail.url))
    with opened(tmp_path, clock=clock) as installation:
        platform = installation.platform
        metric = {"kind": "mean", "value": "value", "where": "event = 'done'", "goal": "decrease"}
        plan = {"owners": ["kim@example.org"], "segments": ["browser"], "diagnostics": ["time_to_success"]}
        applied(platform, metrics__time_to_success=metric, duration="7d", **plan)
        launch.start(platform, KIM, "checkout")
        clock.advance(hours=4)
        digest.run(installation)  # today's has nothing to tell
        visit(installation)
        for hours, mails in [(22, 0), (1, 1), (24, 1)]:
            clock.advance(hours=hours)
            installation.scheduler.tick()
            delivery.deliver(installation.platform)
            assert len(mail.received) == mails
        assert health.of(installation, "production").split.figures["experiments"] == 1
    [(recipients, message)] = mail.received
    text = message.get_body(["plain"]).get_content()
    assert recipients == ["kim@example.org"]
    assert "- time_to_success is down" in text
    assert "where browser is Safari" in text
    assert "Edge" not in text
    assert "https://ab.example.org/app/production/experiments/checkout" in text
