"""What the forms of definitions share: saving one, and telling what someone else changed meanwhile."""

from collections.abc import Sequence

from starlette.responses import Response

from twyman.server.web.forms import Form
from twyman.server.web.visit import Visit
from twyman.service import editing
from twyman.service.documents import Document, Item


def save(visit: Visit, item: Item, body: Document, revision: int | None) -> Response:
    """Goes on to the definition's own page."""
    where = visit.platform, visit.person, visit.environment, item
    applied = editing.save(*where, body, revision=revision, reason=visit.form.reason)
    said = f"{item[1]} is saved." if applied.changes else "Nothing had changed."
    return visit.redirect(visit.url(*item), " ".join([said, *applied.notes]))


def changes_since(form: Form, history: Sequence[editing.Version]) -> list[str]:
    """The lines of every version after the one that the form showed, the oldest first."""
    return [line for each in reversed(history) if each.revision > (form.revision or 0) for line in each.lines]
