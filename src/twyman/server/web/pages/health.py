"""The platform's health, and its alerts."""

from collections.abc import Sequence
from functools import partial

from starlette.responses import Response

from twyman import wording
from twyman.lifecycle import aa_record
from twyman.lifecycle.aa_record import AaTest, Rate
from twyman.scorecard import Chart, Line
from twyman.server.web.forms import whole_number
from twyman.server.web.routing import Nav, Pages
from twyman.server.web.visit import Visit
from twyman.service import aa_tests, alerts, health
from twyman.service.installation import Installation
from twyman.service.workers import Progress

_ALERTS_A_PAGE = 30

pages = Pages("health", Nav("Operate", "Health and alerts", "pulse", "/{environment}/health"))


@pages.get("/{environment}/health", role="viewer")
def show(visit: Visit) -> Response:
    history = aa_tests.history(visit.platform, visit.environment)
    tests = [(each, aa_record.pooled([[tally] for tally in each.metrics.values()])) for each in history]
    return visit.render(
        "health.html", health=health.of(visit.here, visit.environment), tests=tests, chart=_chart(tests)
    )


@pages.post("/{environment}/health/test", role="experimenter")
def test(visit: Visit) -> Response:
    job = visit.start("Running an A/A test", partial(_test, visit.here, visit.environment), then=visit.url("health"))
    return visit.redirect(visit.url("jobs", job.id))


@pages.get("/{environment}/scheduler", role="viewer")
def show_scheduler(visit: Visit) -> Response:
    with visit.platform.database.reading() as connection:
        servers = visit.here.fleet.servers(connection)
    return visit.render("health_scheduler.html", activity=visit.here.scheduler.activity(), servers=servers)


@pages.get("/{environment}/alerts", role="viewer")
def show_alerts(visit: Visit) -> Response:
    page, only_failed = whole_number(visit.query("page")) or 1, bool(visit.query("failed"))
    newest = partial(alerts.newest, visit.platform, visit.environment)
    found = newest(only_failed=only_failed, limit=_ALERTS_A_PAGE + 1, skip=(page - 1) * _ALERTS_A_PAGE)
    return visit.render(
        "health_alerts.html",
        alerts=found[:_ALERTS_A_PAGE],
        page=page,
        has_older=len(found) > _ALERTS_A_PAGE,
        has_failed=bool(newest(only_failed=True, limit=1)),
    )


@pages.post("/{environment}/alerts/test", role="admin")
def send_test(visit: Visit) -> Response:
    with visit.form.checking():
        alerts.send_test(visit.platform, visit.actor)
        return visit.redirect(visit.url("alerts"), "A test is on its way.")
    return visit.redirect(visit.url("alerts"), str(visit.form.refusal), "warn")


@pages.post("/{environment}/alerts/retry", role="admin")
def retry(visit: Visit) -> Response:
    count = alerts.retry(visit.platform, visit.actor, visit.form.reason)
    said = f"{wording.counted(count, 'message')} will be sent again." if count else "No delivery had failed."
    return visit.redirect(visit.url("alerts"), said)


def _test(here: Installation, environment: str, progress: Progress) -> None:
    progress("Splitting recent users at random, many times over")
    health.test_now(here, environment)


def _chart(tests: Sequence[tuple[AaTest, Rate | None]]) -> Chart | None:
    rates = [(test.time, rate) for test, rate in tests if rate]
    line = Line("Significant", tuple(rate.share for _, rate in rates), tuple(rate.interval for _, rate in rates))
    labels = tuple(f"{time.day} {time:%b}" for time, _ in rates)
    title = "The share of A/A results that were significant, with its 95% interval"
    return Chart(title, "path", "share", labels, (line,), aa_record.ALPHA) if rates[1:] else None
