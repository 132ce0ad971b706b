"""The collector's routes alone, as a process: `python server.py DIR PORT`."""

import os
import sys
from contextlib import asynccontextmanager
from pathlib import Path

import uvicorn
from starlette.applications import Starlette
from starlette.responses import JSONResponse
from starlette.routing import Route

from twyman.server.collect import routes
from twyman.server.grant import Grant
from twyman.store.events import open_log

KEYS = {
    "secret": Grant("production", "sdk"),
    "public": Grant("production", "browser"),
    "staging": Grant("staging", "ingest"),
}


def application(log):
    @asynccontextmanager
    async def lifespan(_):
        log.start()
        yield
        log.close()

    health = Route("/health", lambda _: JSONResponse(log.counts()))
    return Starlette(routes=[*routes(log, KEYS.get), health], lifespan=lifespan)


if __name__ == "__main__":
    shared = {"database": os.environ.get("TWYMAN_DATABASE"), "location": os.environ.get("TWYMAN_LOG")}
    app = application(open_log(Path(sys.argv[1], "events"), **shared))
    uvicorn.run(app, host="127.0.0.1", port=int(sys.argv[2]), log_level="warning")
