"""`twyman demo --serve`, as a real process."""

import re
import signal
import subprocess
import time
from contextlib import closing
from types import SimpleNamespace

from server.running import ENVIRONMENT, TWYMAN, eventually, twyman
from twyman.service import decisions, scorecards
from twyman.service.platform import Platform
from twyman.simulate.showcase import INCIDENT
from twyman.store import runs
from twyman.store.folder import DataFolder
from web.hosting import PASSWORD, Client, text_of


def test_a_folder_that_exists_is_left_alone(tmp_path):
    refused = twyman("demo", "--serve", "--dir", tmp_path)
    assert refused.returncode == 2 and "a new folder" in refused.stderr and not list(tmp_path.iterdir())


def test_the_demo_is_lived_in_aborts_once_someone_looks_and_leaves_nothing(tmp_path):
    command, variables = [*TWYMAN, "demo", "--serve"], ENVIRONMENT | {"TMPDIR": str(tmp_path)}
    with subprocess.Popen(command, cwd=tmp_path, env=variables, stderr=subprocess.PIPE, text=True) as process:
        try:
            url, token = next(filter(None, (re.search(r"(http\S+)/app\S+=(\w+)", x) for x in process.stderr))).groups()
            site = SimpleNamespace(url=url, path=lambda path: path)
            [folder] = tmp_path.glob("twyman-demo-*/data")
            with closing(DataFolder(folder).open_database()) as database, closing(Client(site)) as guest:
                look_around(Platform(database), guest, token)
        finally:
            process.send_signal(signal.SIGINT)
        assert process.stderr.read().endswith("removes its data.\nStopped.\n")
    assert process.returncode == 0 and not list(tmp_path.iterdir())


def look_around(platform, guest, token):
    def raised(key):
        findings = scorecards.latest(platform, "production", key).scorecard.findings
        return {each.check for each in findings if each.status in ("warn", "block")}

    def incident():
        with platform.database.reading() as connection:
            return runs.last(connection, "production", INCIDENT)

    assert "srm" in raised("new-landing-page") and "novelty" in raised("animated-badges")
    results = scorecards.latest(platform, "production", "one-page-checkout").scorecard.results
    assert next(each for each in results if each.role == "oec" and each.segment is None).raw.difference > 0
    with platform.database.reading() as connection:
        assert len(decisions.of_all(connection, "production")) == 4
    assert eventually(incident).is_running and not guest.is_signed_in

    guest.submit("/app/invitation", token=token, name="Kim", password=PASSWORD)
    assert "reviews-up-top" in text_of(guest.get("/"))
    assert guest.get("/app/invitation", params={"token": token}).status_code == 404
    eventually(lambda: time.sleep(0.5) or incident().state == "aborted")
