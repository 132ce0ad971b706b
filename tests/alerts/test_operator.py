from datetime import UTC, datetime, timedelta

import pytest

from twyman.errors import InputError
from twyman.service import operator

WHOLE = """
url: https://ab.example.org/
timezone: Europe/Paris
alerts:
  hook: json://127.0.0.1/${TOKEN}
  pager: {url: "json://127.0.0.1/pager", kinds: "abort, health", environments: [production]}
owners:
  url: mailto://kim:${TOKEN}@127.0.0.1?from=twyman@example.org
  domains: [Example.org]
gates:
  speed: {url: "http://127.0.0.1/${TOKEN}", timeout: 2m, secret: "${TOKEN}"}
digest: {hour: 9}
aa: {window: 3d, splits: 200}
oidc: {issuer: "https://id.example.org", client_id: ab, client_secret: "${TOKEN}"}
"""


def loaded(folder, text):
    (folder / "operator.yaml").write_text(text)
    return operator.load(folder)


def test_no_file_or_an_empty_one_gives_the_defaults(tmp_path):
    assert operator.load(tmp_path) == loaded(tmp_path, "# nothing\n") == loaded(tmp_path, "alerts:\n")
    assert operator.load(tmp_path).alerts == {}


def test_every_key_is_read_and_no_secret_is_printed(tmp_path, monkeypatch):
    monkeypatch.setenv("TOKEN", "s3cret")
    found = loaded(tmp_path, WHOLE)
    assert (found.url, found.owners.domains) == ("https://ab.example.org", ("example.org",))
    assert found.alerts["hook"].url == "json://127.0.0.1/s3cret"
    assert (found.gates["speed"].secret, found.gates["speed"].timeout) == ("s3cret", timedelta(minutes=2))
    assert found.oidc.client_secret.get_secret_value() == "s3cret"
    pager = found.alerts["pager"]
    assert pager.takes("production", "abort")
    assert not pager.takes("production", "digest")
    assert not pager.takes("staging", "abort")
    assert "s3cret" not in f"{found} {found!r}"


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("alerts: json://127.0.0.1/s3cret", "line 1, alerts: found the value, but this takes"),
        ("alerts:\n  - json://127.0.0.1/s3cret", "line 1, alerts: found a list"),
        ("alerts:\n  chat: s3cret", "line 2, alerts.chat.url: this is not an Apprise URL"),
        ("alerts:\n  json://127.0.0.1/s3cret: x", "line 1, alerts:"),
        ("alerts:\n  a: {url: 'json://127.0.0.1', to=b&pass=s3cret}", "line 2, alerts.a:"),
        ("alerts:\n  a: {url: 'json://127.0.0.1', kinds: [abrot]}", "Did you mean 'abort'?"),
        ("alerts:\n  a: ${TWYMAN_UNSET}", "line 2, alerts.a: the environment variable TWYMAN_UNSET is empty"),
        ("owners: {url: 'mailto://kim:s3cret@127.0.0.1'}", "owners.domains: this key is missing"),
        ("owners: {url: 'json://127.0.0.1/s3cret', domains: a.org}", "owners.url: this is not a mail server"),
        ("gates:\n  a:\n    url: file:///s3cret", "line 3, gates.a.url: this is not a webhook"),
        ("gates:\n  a:\n    secret: *s3cret", "line 3"),
        ("gates:\n  a:\n    secret: !s3cret", "line 3"),
        ("gates:\n  a: {url: 'http://127.0.0.1', timeout: \"it's s3cret\"}", "the value is not a duration"),
        ("digest: {hour: 24}", "digest.hour: the value is out of range"),
        ("digests: {}", "Did you mean 'digest'?"),
        ("url: https://kim:s3cret@example.org", "url: this is not the server's address"),
        ("json://127.0.0.1/s3cret", "these are not settings"),
    ],
)
def test_an_error_has_its_place_and_never_the_value(tmp_path, text, expected):
    with pytest.raises(InputError) as caught:
        loaded(tmp_path, text)
    assert str(caught.value).startswith(str(tmp_path / "operator.yaml"))
    assert expected in str(caught.value)
    assert "s3cret" not in str(caught.value).removeprefix(str(tmp_path))
    assert caught.value.__context__ is None


def test_a_daily_chore_falls_due_once_a_day_across_changes_of_the_clocks():
    settings = operator.Operator(timezone="Europe/Paris")
    moments = [datetime(2025, 1, 1, 12, tzinfo=UTC) + timedelta(minutes=30 * step) for step in range(48 * 365)]
    due = [settings.last_due(2, each) for each in moments]
    assert all(timedelta(0) <= now - each < timedelta(hours=25) for now, each in zip(moments, due, strict=True))
    assert len(set(due)) == 366
