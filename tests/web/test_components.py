"""What any page can use, on a page that exists only here: an embedded report, a live form, an upload and a job."""

import threading
from operator import methodcaller

import pytest
from starlette.responses import HTMLResponse

from render import cards
from twyman.server.web import site as frame
from twyman.server.web import templating
from twyman.server.web.routing import Pages
from web.hosting import hosted

TEMPLATE = """{% extends "web/base.html" %}
{% import "web/ui.html" as ui with context %}
{% from "scorecard.html" import scorecard %}
{% block title %}Trial{% endblock %}
{% block head %}{{ ui.load("report.css", "report.js") }}{% endblock %}
{% block content %}
{% call ui.post(visit.url("trial"), **{"data-live": visit.url("trial"), "data-target": "echo"}) %}
{{ ui.field("word", "Word") }}<p id="echo">Typed: {{ form["word"] }}</p>
{% endcall %}
{% call ui.post(visit.url("trial", "file"), enctype="multipart/form-data") %}
{{ ui.field("file", "File", type="file") }}<div>{{ ui.button("Send") }}</div>
{% endcall %}
{% if visit.query("job") %}<p>It had {{ visit.job(visit.query("job")).result }} bytes.</p>{% endif %}
{{ scorecard(card) }}
{% endblock %}"""

pages, gate = Pages("trial"), threading.Event()


@pages.get("/{environment}/trial", role="viewer")
@pages.post("/{environment}/trial", role="viewer")
def show(visit):
    template = templating.environment().from_string(TEMPLATE)
    return HTMLResponse(template.render(visit=visit, form=visit.form, card=cards.healthy()))


@pages.post("/{environment}/trial/file", role="viewer", most_bytes=2**21, files=1)
def upload(visit):
    size = len(visit.form.files("file")[0].file.read())

    def work(progress):
        visit.here.workers.run(methodcaller("__call__", "Halfway"), progress)
        return gate.wait() and size

    return visit.redirect(visit.url("jobs", visit.start("Counting", work, then=visit.url("trial")).id))


@pytest.fixture(scope="module")
def trial(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(frame, "MODULES", (*frame.MODULES, pages))
        with hosted(tmp_path_factory.mktemp("trial") / "data") as site:
            site.enter("production")
            yield site


def test_a_report_is_drawn_in_the_apps_colours(trial, browse):
    page = browse(trial, "viewer", color_scheme="dark").open("trial")
    colour = "element => getComputedStyle(element).backgroundColor"
    assert page.locator(".app-side").evaluate(colour) == page.locator(".panel").first.evaluate(colour)
    assert page.locator(".plot i").first.evaluate("bar => getComputedStyle(bar).getPropertyValue('--l')")


def test_a_live_form_answers_as_it_is_typed(trial, browse):
    tab = browse(trial, "viewer")
    page = tab.open("trial")
    tab.fill(word="<b>hello")
    page.get_by_text("Typed: <b>hello").wait_for()


def test_an_upload_becomes_a_job_that_shows_progress_and_goes_on(trial, browse):
    tab = browse(trial, "viewer")
    page = tab.open("trial")
    page.set_input_files("[name=file]", {"name": "a.csv", "mimeType": "text/csv", "buffer": b"x" * 1_500_000})
    tab.press("Send")
    page.get_by_text("Halfway").wait_for()
    tab.check()
    assert trial.client("admin").get(page.url).status_code == 404
    gate.set()
    page.get_by_text("It had 1500000 bytes.").wait_for()


def test_an_upload_has_its_limit(trial):
    assert trial.client("viewer").submit("trial/file", files={"file": b"x" * 2**21}).status_code == 413
