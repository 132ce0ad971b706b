"""An experiment to a `twyman.yaml`, and back."""

from starlette.responses import Response

from twyman.server.web.forms import Form
from twyman.server.web.pages.editor_common import pages
from twyman.server.web.routing import MOST_FORM_BYTES
from twyman.server.web.visit import Visit
from twyman.service import exchange
from twyman.service.mistakes import FieldError
from twyman.wording import counted

_MOST_BYTES = MOST_FORM_BYTES // 2  # it comes back in a field, with longer line ends


@pages.get("/{environment}/experiments/{key}/twyman.yaml", role="viewer")
def export(visit: Visit, key: str) -> Response:
    return visit.download(exchange.export(visit.workspace, key), "twyman.yaml", "application/yaml; charset=utf-8")


@pages.get("/{environment}/import", role="experimenter")
def show(visit: Visit) -> Response:
    return visit.render("editor_import.html", trial=None)


@pages.post("/{environment}/import", role="experimenter", most_bytes=2 * MOST_FORM_BYTES, files=1)
def take_in(visit: Visit) -> Response:
    """The diff comes first. Its form sends the same text back, with the revision that it was made at."""
    form = visit.form
    with form.checking():
        text = _text(form)
        form = Form.of({"text": text, "reason": visit.form.reason})
        where = visit.platform, visit.person, visit.environment
        with form.checking():
            applied = exchange.take_in(*where, text, revision=visit.form.revision, reason=form.reason)
            if applied.dry_run:
                return visit.render("editor_import.html", form=form, trial=applied)
            said = f"Applied {counted(len(applied.changes), 'change')}."
            return visit.redirect(visit.url("experiments"), " ".join([said, *applied.notes]))
        form.errors = {"text": str(form.refusal)}
    return visit.render("editor_import.html", form=form, trial=None)


def _text(form: Form) -> str:
    files = form.files("file")
    raw = files[0].file.read(_MOST_BYTES + 1) if files else form.exact("text").encode(errors="replace")
    if len(raw) > _MOST_BYTES:
        raise FieldError({"file": f"This is over {_MOST_BYTES // 1024} KiB. Send it with `twyman apply`."})
    if not raw.strip():
        raise FieldError({"text": "Paste a spec here, or choose a file."})
    try:
        return raw.decode("utf-8-sig")
    except UnicodeError:
        raise FieldError({"file": "This is not text in UTF-8. Choose a twyman.yaml."}) from None
