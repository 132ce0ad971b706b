"""One person's requests, each of which may reach either of two servers with folders of their own."""

import pickle
import re
import threading
from contextlib import ExitStack

import pytest

from server.running import bearer, eventually
from server.support import KIM
from twyman.service import fleet, job_results, sign_in, tidying, uploads
from twyman.service.jobs import Jobs
from twyman.service.sessions import Browser
from twyman.store import uploads as stored
from web.hosting import PASSWORD, hosted, text_of
from web.test_upload import table


@pytest.fixture(scope="module")
def sites(postgres, tmp_path_factory):
    folder, options = tmp_path_factory.mktemp("pages"), {"database": postgres.database()}
    with ExitStack() as stack:
        found = [stack.enter_context(hosted(folder / n, log_location=str(folder / "log"), **options)) for n in "ab"]
        found[0].enter("production")
        yield found


def test_the_token_of_a_server_outlives_the_start_of_the_next(sites):
    token = re.search(r"token: (\w+)", sites[0].printed)[1]
    assert sign_in.as_first_admin(sites[1].platform, token, "kim@example.org", "Kim", PASSWORD, Browser("b", "", ""))


def test_an_upload_is_followed_corrected_and_deleted_through_the_other_server(sites, monkeypatch):
    monkeypatch.setattr(uploads, "_PART_BYTES", 1000)
    one = sites[0].client("experimenter")
    other = sites[1].client(cookies=one.cookies)
    waiting = one.submit("upload", files={"file": ("june.csv", table())}).url.path
    page = eventually(lambda: (found := other.get(waiting)).url.path.count("/upload/") and found)
    report = other.get(f"{page.url.path}/report?format=json").json()

    waiting = other.post(page.url.path, data={"csrf": one.csrf()}).url.path
    eventually(lambda: "/upload/" in one.get(waiting).url.path)
    assert one.get(f"{page.url.path}/report?format=json").json()["units"] == report["units"] != {}
    assert "is deleted" in text_of(other.submit(f"{page.url.path}/delete"))
    assert one.get(page.url.path).status_code == 404
    eventually(lambda: not [path for site in sites for path in site.here.scratch.iterdir()])
    with sites[0].platform.database.reading() as connection:
        assert not connection.execute(stored.parts.select()).all()


def test_the_scheduler_page_of_a_follower_shows_the_leader(sites):
    for site in sites:
        site.here.scheduler.tick()
    viewer = sites[1].client("viewer")
    eventually(lambda: "Guard" in (text := text_of(viewer.open("scheduler"))) and "Runs the scheduler" in text)


def test_what_a_server_that_has_gone_left_is_failed_or_removed(sites):
    here, gate = sites[0].here, threading.Event()
    options = {"database": here.platform.database._writer.url.render_as_string(hide_password=False)}
    with hosted(here.folder.path, log_location=str(here.folder.path.with_name("log")), **options) as third:
        job = Jobs(third.platform, third.here.fleet).start(KIM, "Waiting", lambda _: gate.wait())
        (left := here.folder.scratch / "of-a-killed-server").mkdir()
        tidying.tidy(here)
        assert third.here.scratch.is_dir() and here.scratch.is_dir() and not left.exists()
    assert "has stopped" in Jobs(here.platform, here.fleet).get(KIM, job.id).error
    gate.set()


def test_while_the_database_hangs_requests_are_refused_at_once_and_assignment_goes_on(sites, monkeypatch):
    site, admin = sites[0], sites[0].client("admin")
    headers = bearer(site.key("admin"))
    monkeypatch.setattr(fleet, "_SILENT_SECONDS", 0)
    answers = [admin.get(path, headers=headers) for path in ("/v1/experiments", "/app/account", "/v1/config")]
    assert [each.status_code for each in answers] == [503, 503, 200]
    assert "database cannot be used" in text_of(answers[1])


def test_a_stored_result_is_only_data():
    with pytest.raises(pickle.UnpicklingError):
        job_results.unpack(job_results.pack(uploads.discard))
    with pytest.raises(pickle.UnpicklingError):
        job_results.unpack(job_results.pack(Jobs))
