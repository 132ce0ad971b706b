"""Writes export.jsonl: another tool's one log of exposures and purchases, with the usual blemishes."""

import json
import random
from datetime import UTC, datetime
from pathlib import Path

START, DAY = datetime(2025, 3, 3, tzinfo=UTC).timestamp(), 86_400
draw = random.Random(1).random  # the one method whose sequence every Python keeps
rows = []


def log(user, day, event, **properties):
    time = int(START + day * DAY)
    rows.append({"id": len(rows), "user": f"u{user}", "time": time, "event": event, "properties": properties})
    if draw() < 0.02:  # a retry
        rows.append(rows[-1])


def expose(user, day, variant):
    log(user, day, "$feature_flag_called", **{"$feature_flag": "checkout", "$feature_flag_response": variant})


for user in range(12_000):
    variant, other = ("test", "control") if draw() < 0.2 else ("control", "test")
    entry, appetite, basket = 14 * draw(), 0.2 * draw() ** 3, 20 / (1 - draw()) ** 0.4
    expose(user, entry, variant)
    if draw() < 0.008:
        expose(user, entry + (14 - entry) * draw(), other)
    for midnight in range(-14, 14):
        day = midnight + draw()
        if draw() < appetite * (1.25 if variant == "test" and day >= entry else 1):
            log(user, day, "purchase", amount=round(basket * (0.5 + draw()), 2))

Path("export.jsonl").write_text("\n".join(map(json.dumps, rows)))
