import logging
import subprocess
import sys
import threading
from contextlib import closing, suppress

import pytest

from alerts.receivers import web_server
from portability import postgres
from server.running import eventually
from server.support import KIM, applied
from twyman.service import alerts, delivery, messages
from twyman.service.alerts import Alert
from twyman.service.delivery import deliver
from twyman.service.operator import Operator
from twyman.service.platform import Platform
from twyman.service.refusals import ConflictError
from twyman.store import memos
from twyman.store.database import Database
from twyman.store.folder import DataFolder

PATH = "/app/production/experiments/checkout"
MARKUP = "<!channel> @everyone <@U1> [win](https://example.com) *bold* _it_ `code` <b>x</b> &lt; load_p95"


def settle(platform, **settings):
    platform.operator = Operator.model_validate({"url": "https://ab.example.org", **settings})


def queue(platform, identity="one", kind="abort", title=None, body="Errors rose."):
    with platform.database.writing() as connection:
        alert = Alert(kind, identity, "checkout", title or identity, body, PATH)
        alerts.send(connection, "production", alert, platform.clock())


def states(platform):
    return {
        each.destination: (each.state, each.attempts) for each in alerts.newest(platform, "production")[0].deliveries
    }


def titles(hook):
    return [each["title"].removeprefix("[production] ") for each in hook.received]


def test_each_alert_reaches_each_destination_once_with_its_link(platform, hook, mail):
    settle(platform, alerts={"hook": hook.url, "team": f"{mail.url}&to=team@example.org"})
    for _ in range(2):
        queue(platform)
        deliver(platform)
    [(recipients, message)], [posted] = mail.received, hook.received
    assert (recipients, message["Subject"]) == (["team@example.org"], "[production] one")
    assert f"https://ab.example.org{PATH}" in message.get_body(["plain"]).get_content()
    assert posted["message"] == f"Errors rose.\n\nhttps://ab.example.org{PATH}"
    assert states(platform) == {"hook": ("sent", 1), "team": ("sent", 1)}


def test_an_alert_is_undone_with_its_transaction(platform):
    with suppress(ZeroDivisionError), platform.database.writing() as connection:
        alerts.send(connection, "production", Alert("abort", "x", None, "t", "b", PATH), platform.clock())
        raise ZeroDivisionError
    assert alerts.newest(platform, "production") == []


def test_with_no_destination_it_is_kept_and_a_later_route_gets_no_backlog(platform, hook):
    queue(platform)
    deliver(platform)
    with pytest.raises(ConflictError, match="go nowhere"):
        alerts.send_test(platform, KIM)
    settle(platform, alerts={"hook": hook.url})
    deliver(platform)
    [kept] = alerts.newest(platform, "production")
    assert (kept.title, kept.is_routed, kept.deliveries, hook.received) == ("one", True, (), [])
    assert alerts.newest(platform, "staging") == []


def test_routes_choose_by_kind_and_environment(platform, hook):
    wanted = {"a": {"kinds": "abort"}, "b": {"kinds": "digest"}, "c": {"environments": "staging"}}
    settle(platform, alerts={name: {"url": hook.url, **keys} for name, keys in wanted.items()})
    queue(platform)
    deliver(platform)
    assert list(states(platform)) == ["a"]
    alerts.send_test(platform, KIM)
    deliver(platform)
    assert list(states(platform)) == ["a", "b"]


def test_only_owners_in_the_allowed_domains_get_mail(platform, mail):
    strangers = ["a@example.com", "a@example.org.example.com", "a@sub.example.org", "a%example.com@example.org"]
    strangers += ["a@example.org,b@example.com", "a@example.org\nBcc: b@example.com", "a@example.org&to=b@example.com"]
    applied(platform, owners=["Kim+ab@Example.org", "kim+ab@example.org", "o'neil@example.org", *strangers])
    settle(platform, owners={"url": f"{mail.url}&to=other@example.org", "domains": "example.org"})
    queue(platform)
    deliver(platform)
    assert sorted(recipients for recipients, _ in mail.received) == [["kim+ab@example.org"], ["o'neil@example.org"]]
    assert sorted(state for state, _ in states(platform).values()) == ["refused"] * len(strangers) + ["sent"] * 2


def test_it_is_retried_with_backoff_then_failed_in_sight_and_can_be_revived(platform, hook, clock, caplog):
    caplog.set_level(logging.DEBUG)
    settle(platform, alerts={"hook": hook.url})
    hook.answer = lambda body: 500
    queue(platform)
    for attempts, wait in enumerate(delivery.RETRIES, 1):
        deliver(platform)
        clock.advance(seconds=wait.total_seconds() - 1)
        deliver(platform)
        assert states(platform) == {"hook": ("waiting", attempts)}
        clock.advance(seconds=1)
    deliver(platform)
    [failed] = alerts.newest(platform, "production", only_failed=True)
    assert failed.deliveries[0].state == "failed"
    assert "given up" in caplog.text
    assert "s3cret" not in f"{caplog.text} {failed}"

    hook.answer = lambda body: 200
    assert alerts.retry(platform, KIM) == 1
    deliver(platform)
    assert titles(hook) == ["one"]
    assert alerts.newest(platform, "production", only_failed=True) == []


def test_a_url_that_apprise_refuses_fails_at_once_and_is_not_quoted(platform, caplog):
    caplog.set_level(logging.DEBUG)
    settle(platform, alerts={"typo": "nonesuch://127.0.0.1/s3cret"})
    queue(platform)
    deliver(platform)
    assert states(platform) == {"typo": ("failed", 1)}
    assert "Correct it in operator.yaml" in caplog.text
    assert "s3cret" not in caplog.text


def test_an_attempt_that_a_crash_cuts_short_is_made_after_the_restart(platform, hook, clock, tmp_path, monkeypatch):
    settle(platform, alerts={"hook": hook.url})
    queue(platform)
    with monkeypatch.context() as patch, pytest.raises(SystemExit):
        patch.setattr(messages, "transmit", lambda *_: sys.exit())
        deliver(platform)
    with closing(DataFolder(tmp_path / "data").open_database()) as database:
        restarted = Platform(database, clock=clock, operator=platform.operator)
        for _ in range(3):
            deliver(restarted)
            clock.advance(minutes=1)
    assert titles(hook) == ["one"]


def test_two_deliverers_send_each_alert_once(platform, hook):
    settle(platform, alerts={"hook": hook.url})
    for number in range(10):
        queue(platform, str(number))
    threads = [threading.Thread(target=deliver, args=[platform]) for _ in range(2)]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join()
    assert sorted(titles(hook)) == list("0123456789")


def test_an_abort_waits_for_neither_a_dead_destination_nor_a_digest(platform, hook):
    released = threading.Event()
    with web_server() as dead:
        dead.answer = lambda body: released.wait() and 500
        hook.answer = lambda body: ("digest" not in body["title"] or released.wait()) and 200
        settle(platform, alerts={"dead": dead.url, "hook": hook.url})
        for identity, kind in [("digest", "digest"), ("verdict", "verdict"), ("first", "abort")]:
            queue(platform, identity, kind)
        (thread := threading.Thread(target=deliver, args=[platform])).start()
        try:
            eventually(lambda: len(hook.received) == 2)
            queue(platform, "second")
            eventually(lambda: len(hook.received) == 3)
        finally:
            released.set()
            thread.join()
    assert titles(hook) == ["first", "verdict", "second", "digest"]


def test_users_text_stays_text_in_mail_and_webhooks(platform, hook, mail):
    settle(platform, alerts={"hook": hook.url, "team": f"{mail.url}&to=team@example.org"})
    queue(platform, title="a\r\nBcc: b@example.com =?utf-8?q?x?=", body=f'{MARKUP}\n.\n"}}\x1b[2J\x00\ud800')
    deliver(platform)
    [(recipients, message)] = mail.received
    assert (recipients, message["Bcc"]) == (["team@example.org"], None)
    assert message["Subject"].replace("\u200b", "") == "[production] a Bcc: b@example.com =?utf-8?q?x?="
    assert all("<b>" not in each.get_content() for each in message.walk() if each.get_content_type() == "text/html")
    assert MARKUP in message.get_body(["plain"]).get_content()
    assert hook.received[0]["message"].startswith(f'{MARKUP}\n.\n"}}\\x1b[2J\\x00\\ud800')


def test_users_text_mentions_nobody_and_links_nowhere_in_chat(platform, hook):
    settle(platform, alerts={"chat": f"mmost://{hook.place}/s3cret"})
    queue(platform, title="@all", body=f"{MARKUP}\n# heading")
    deliver(platform)
    text = hook.received[0]["text"]
    for active in ["@all", "@everyone", "<", "](", "https://example.com", "*", "_it_", "`", "&lt;", "\n#"]:
        assert active not in text
    assert "load_p95" in text
    assert text.endswith(f"https://ab.example.org{PATH}")


def test_apprise_is_not_imported_until_there_is_something_to_send():
    code = "import sys, twyman.service.alerts, twyman.service.delivery; sys.exit('apprise' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0


def test_the_outbox_and_the_memos_work_on_postgresql(hook, clock):
    with postgres.running() as server, closing(Database.at(server.url())) as database:
        applied(platform := Platform(database, clock=clock))
        settle(platform, alerts={"hook": hook.url, "typo": "nonesuch://127.0.0.1"})
        for _ in range(2):
            queue(platform, body="\x00")
            deliver(platform)
        assert states(platform) == {"hook": ("sent", 1), "typo": ("failed", 1)}
        assert alerts.retry(platform, KIM) == 1
        with database.writing() as connection:
            for name, body in [("2", 0), ("1", 1), ("2", 2)]:
                memos.put(connection, "production", "topic", name, [body])
            assert memos.last(connection, "production", "topic", 5) == [[1], [2]]
