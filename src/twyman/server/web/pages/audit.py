"""Who changed what, when and why."""

from starlette.responses import Response

from twyman.server.web.routing import Nav, Pages
from twyman.server.web.visit import Visit
from twyman.service import audit_log

pages = Pages("audit", Nav("Manage", "Audit log", "list", "/{environment}/audit"))


@pages.get("/{environment}/audit", role="admin")
def show(visit: Visit) -> Response:
    asked = visit.platform, _environment(visit), visit.query("q")
    paging = visit.paging(audit_log.count(*asked))
    return visit.render(
        "audit.html", paging=paging, entries=audit_log.search(*asked, limit=paging.size, skip=paging.skip)
    )


@pages.get("/{environment}/audit.csv", role="admin")
def export(visit: Visit) -> Response:
    text = audit_log.as_csv(visit.platform, _environment(visit), visit.query("q"))
    marked = text.encode("utf-8-sig", errors="replace")  # by which a spreadsheet knows the encoding
    return visit.download(marked, f"audit-{_environment(visit) or 'people'}.csv", "text/csv")


def _environment(visit: Visit) -> str | None:
    return None if visit.query("log") == "people" else visit.environment
