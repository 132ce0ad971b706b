"""The routes that lead up to a start."""

from twyman.server.bodies import Start, Text
from twyman.server.routing import Here, Who, new_router
from twyman.service import launch, status

router = new_router()


@router.post("/experiments/{key}/start", tags=["Experiments"])
def start(here: Here, who: Who, key: Text, body: Start | None = None) -> status.Status:
    """Freeze the plan, draw a salt and begin to enrol units."""
    launch.start(here.platform, who, key, **dict(body or {}))
    return status.status(here.platform, who.environment, key)


@router.post("/experiments/{key}/restart", tags=["Experiments"])
def restart(here: Here, who: Who, key: Text, body: Start | None = None) -> status.Status:
    """Begin a new run, with a new salt and today's definitions."""
    launch.restart(here.platform, who, key, **dict(body or {}))
    return status.status(here.platform, who.environment, key)
