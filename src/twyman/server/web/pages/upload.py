"""From an uploaded file to a scorecard."""

import re
from contextlib import suppress
from dataclasses import replace
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

from starlette.responses import Response

from twyman.render import document, html, table
from twyman.server.web.forms import Form
from twyman.server.web.routing import MOST_FORM_BYTES, Nav, Pages
from twyman.server.web.visit import Visit
from twyman.service import upload_reading, uploads
from twyman.service.jobs import KEPT_FOR, Job
from twyman.service.mistakes import FieldError
from twyman.service.refusals import NotFoundError
from twyman.service.upload_reading import KEYS, Choices, Part, Reading
from twyman.service.upload_words import COLUMNS, LABELS, ROLES
from twyman.service.uploads import Upload
from twyman.service.workers import Progress

_MOST_SECONDS = 900
_MOST_COLUMNS = 1100  # whose fields fit in one form
_SETTINGS = [name for name in LABELS if name != "weights"]
_OF_THE_FILE = ("encoding", "sheet", "experiment")  # a change in these brings other columns

pages = Pages("upload", Nav("Learn", "Upload a file", "upload", "/{environment}/upload"))


@pages.get("/{environment}/upload", role="experimenter")
def show_all(visit: Visit) -> Response:
    kept = uploads.listing(visit.here, visit.actor)
    return visit.render("upload.html", kept=kept, most_bytes=uploads.MOST_BYTES, kept_for=KEPT_FOR)


@pages.post("/{environment}/upload", role="experimenter", most_bytes=uploads.MOST_BYTES + MOST_FORM_BYTES, files=1)
def receive(visit: Visit) -> Response:
    with visit.form.checking():
        for sent in visit.form.files("file"):
            return _analyse(visit, uploads.keep(visit.here, visit.actor, sent.filename or "", sent.file), Choices())
        raise FieldError({"file": "Choose a file."})
    return show_all(visit)


@pages.get("/{environment}/upload/{upload_id}", role="experimenter")
def show(visit: Visit, upload_id: str) -> Response:
    upload = uploads.find(visit.here, visit.actor, upload_id)
    job = _job(visit, upload)
    if job and not job.is_over:
        return visit.redirect(visit.url("jobs", job.id))
    if job is None or job.error:
        return visit.render("upload_result.html", upload=upload, reading=None, error=job.error if job else "")
    reading: Reading = job.result
    form = Form.of(reading.choices.settings)
    form.errors = dict(reading.mistakes)
    columns, ratios = _rows(reading)
    return visit.render(
        "upload_result.html",
        form=form,
        upload=upload,
        reading=reading,
        columns=columns[:_MOST_COLUMNS],
        ratios=ratios,
        lazy=bool(reading.card and len(reading.card.results) > html.EAGER_RESULTS),
        names=LABELS,
        roles=ROLES,
    )


@pages.post("/{environment}/upload/{upload_id}", role="experimenter")
def correct(visit: Visit, upload_id: str) -> Response:
    return _analyse(visit, uploads.find(visit.here, visit.actor, upload_id), _choices(visit.form))


@pages.post("/{environment}/upload/{upload_id}/delete", role="experimenter")
def delete(visit: Visit, upload_id: str) -> Response:
    upload = uploads.find(visit.here, visit.actor, upload_id)
    uploads.discard(visit.here, upload)
    return visit.redirect(visit.url("upload"), f"{upload.name} is deleted.")


@pages.get("/{environment}/upload/{upload_id}/report", role="experimenter")
def download(visit: Visit, upload_id: str) -> Response:
    upload = uploads.find(visit.here, visit.actor, upload_id)
    job = _job(visit, upload)
    if not (card := job.result.card if job and job.state == "done" else None):
        raise NotFoundError("This file has no scorecard yet. Analyse it first.")
    stem = re.sub(r"[^\w.-]+", "-", upload.name[: len(upload.name) - len(upload.ending)]).strip(".-") or "twyman"
    match visit.query("format"):
        case "json":
            return visit.download(document.to_json(card), f"{stem}-report.json", "application/json")
        case "csv":
            with TemporaryDirectory(dir=visit.here.scratch) as folder:
                table.write_results(card, path := Path(folder, "results.csv"))
                return visit.download(path.read_bytes(), f"{stem}-results.csv", "text/csv")
    return visit.download(html.to_html(card), f"{stem}-report.html", "text/html")


def _analyse(visit: Visit, upload: Upload, choices: Choices) -> Response:
    def work(progress: Progress) -> Reading:
        with uploads.on_disk(visit.here, upload) as location:
            return visit.here.workers.run(partial(upload_reading.read, location, choices), progress, _MOST_SECONDS)

    job = visit.start(f"Analysing {upload.name}", work, then=visit.url("upload", upload.id))
    uploads.set_job(visit.here, upload, job.id)
    return visit.redirect(visit.url("jobs", job.id))


def _job(visit: Visit, upload: Upload) -> Job | None:
    with suppress(NotFoundError):
        return visit.job(upload.job)
    return None


def _rows(reading: Reading) -> tuple[list[Part], list[Part]]:
    """The columns that are free for a role, and the ratios."""
    parts, likely = dict(reading.choices.parts), reading.likely_oec
    if likely:
        parts[likely] = replace(parts[likely], role="oec")
    keys = [reading.choices.settings.get(key) for key in KEYS]
    columns = [parts.pop(name, Part(name)) for name in reading.columns]
    return [each for each in columns if each.name not in keys], list(parts.values()) if columns else []


def _choices(form: Form) -> Choices:
    """What was chosen for another sheet, or for the values of another column, is guessed afresh."""
    settings = {name: form[name] for name in _SETTINGS if form[name]}
    if any(form[name] != form[f"{name}_was"] for name in _OF_THE_FILE):
        return Choices({name: settings[name] for name in settings if name not in (*KEYS, "control")})
    rows = form.rows(COLUMNS, "name", "role", "goal", "tolerance")
    parts = {row[0]: Part(*row) for row in rows if row[0]}
    if form["variant"] != form["variant_was"]:
        return Choices({name: settings[name] for name in settings if name != "control"}, parts)
    return Choices(settings, parts, dict(zip(form.all("weights.name"), form.all("weights.share"), strict=False)))
