"""Searching and exporting the audit log. Without an environment, it is the log of people and sign-ins."""

import csv
import io
import json

from twyman.render.table import defused
from twyman.service.platform import Platform
from twyman.store import audit_search
from twyman.store.audit import Entry


def count(platform: Platform, environment: str | None, words: str) -> int:
    with platform.database.reading() as connection:
        return audit_search.count(connection, environment, words)


def search(platform: Platform, environment: str | None, words: str, *, limit: int, skip: int = 0) -> list[Entry]:
    with platform.database.reading() as connection:
        return list(audit_search.newest(connection, environment, words, limit=limit, skip=skip))


def as_csv(platform: Platform, environment: str | None, words: str) -> str:
    text = io.StringIO()
    rows = csv.writer(text, quoting=csv.QUOTE_ALL)
    rows.writerow(["time", "actor", "action", "subject", "reason", "detail"])
    with platform.database.reading() as connection:
        for each in audit_search.newest(connection, environment, words):
            detail = json.dumps(each.detail, ensure_ascii=False) if each.detail else ""
            time = each.time.isoformat(timespec="seconds")
            rows.writerow(map(defused, [time, each.actor, each.action, each.subject, each.reason, detail]))
    return text.getvalue()
