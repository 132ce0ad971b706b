"""A scorecard as a file. A worker writes it, since a large one takes seconds."""

import threading
from functools import partial
from pathlib import Path

from twyman.errors import InputError, suggest
from twyman.service.showing import Shown
from twyman.service.workers import Progress, Workers

MEDIA_TYPES = {"html": "text/html", "csv": "text/csv", "json": "application/json"}

_turns = threading.Semaphore(2)


def export(workers: Workers, shown: Shown, format: str) -> bytes:
    if format not in MEDIA_TYPES:
        raise InputError(f"There is no format '{format}'. {suggest(format, MEDIA_TYPES)}")
    with _turns:
        return workers.run(partial(_written, shown, format))


def _written(shown: Shown, format: str, _: Progress) -> bytes:
    from twyman.render import document, html, table

    card = shown.whole()
    if format == "csv":
        table.write_results(card, path := Path("results.csv"))
        return path.read_bytes()
    return (html.to_html(card) if format == "html" else document.to_json(card)).encode()
