"""The least that a durable collector can do: parse, and commit in groups. `python intake_bare.py DIR PORT`."""

import asyncio
import sqlite3
import sys
from pathlib import Path

import msgspec
import uvicorn
from starlette.applications import Starlette
from starlette.requests import Request
from starlette.responses import JSONResponse, Response
from starlette.routing import Route


def application(folder: Path) -> Starlette:
    database = sqlite3.connect(folder / "bare.sqlite", isolation_level=None, check_same_thread=False)
    database.executescript("PRAGMA journal_mode = WAL; PRAGMA synchronous = FULL; CREATE TABLE requests (body BLOB)")
    waiting: list[bytes] = []
    turn = asyncio.Lock()

    async def events(request: Request) -> Response:
        nonlocal waiting
        body = await request.body()
        count = len(msgspec.json.decode(body)["events"])
        (group := waiting).append(body)
        async with turn:
            if group is waiting:
                waiting = []
                insert = f"INSERT INTO requests VALUES {', '.join(['(?)'] * len(group))}"
                await asyncio.to_thread(database.execute, insert, group)
        return JSONResponse({"accepted": count})

    return Starlette(routes=[Route("/v1/events", events, methods=["POST"]), Route("/health", lambda _: Response())])


if __name__ == "__main__":
    uvicorn.run(application(Path(sys.argv[1])), host="127.0.0.1", port=int(sys.argv[2]), log_level="warning")
