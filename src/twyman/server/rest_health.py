"""The routes of alerts and of the platform's own health."""

from twyman.server.routing import new_router

router = new_router()
