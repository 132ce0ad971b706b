"""The routes of alerts and of the platform's own health."""

from typing import Annotated

from fastapi import Query

from twyman.lifecycle.aa_record import AaTest
from twyman.server.bodies import Reasoned, Text
from twyman.server.routing import Here, Limit, Skip, Who, new_router
from twyman.service import aa_tests, alerts, health

router = new_router()


@router.get("/alerts", tags=["Alerts"])
def list_alerts(
    here: Here,
    who: Who,
    experiment: Text | None = None,
    failed: Annotated[bool, Query(description="Only those with a delivery that was given up.")] = False,
    limit: Limit = 100,
    skip: Skip = 0,
) -> list[alerts.Shown]:
    """The alerts, the newest first, each with its deliveries."""
    return alerts.newest(here.platform, who.environment, experiment, only_failed=failed, limit=limit, skip=skip)


@router.post("/alerts/test", tags=["Alerts"])
def send_test_alert(
    here: Here, who: Who, experiment: Annotated[Text | None, Query(description="Mail its owners too.")] = None
) -> alerts.Shown:
    """Queue a test for the destinations that the operator has set."""
    return alerts.send_test(here.platform, who, experiment)


@router.post("/alerts/retry", tags=["Alerts"])
def retry_alerts(here: Here, who: Who, body: Reasoned | None = None) -> dict[str, int]:
    """Queue every failed delivery again."""
    return {"deliveries": alerts.retry(here.platform, who, **dict(body or {}))}


@router.get("/health", tags=["Health"])
def get_health(here: Here, who: Who) -> health.Health:
    """Is the split as planned, do totals match the system of record, and are about 5% of results significant?"""
    return health.of(here, who.environment)


@router.get("/health/aa", tags=["Health"])
def list_aa_tests(here: Here, who: Who, limit: Limit = 30) -> list[AaTest]:
    """The latest A/A tests, the oldest first."""
    return aa_tests.history(here.platform, who.environment, limit)


@router.post("/health/aa", tags=["Health"])
def run_aa_test(here: Here, who: Who) -> health.Health:
    """Run one more A/A test, and wait for it."""
    return health.test_now(here, who.environment)
