"""Whatever is acknowledged can be compacted. One event that could not be would hold up every later one."""

import json
import random

from collector.support import NOON, exposure, link, stored, track
from twyman.store.events.rows import KINDS

ODD = [
    *(None, True, 0, -1, 1.5, 1e308, -1e308, 5e-324, 2**63, 2**70, 10**400, -(10**1200), float("nan")),
    *("", "a\0b", "é", "\ud800", "x" * 1200, "NaN", "0001-01-01T00:00:00+23:00", "9999-12-31T23:59:59Z"),
    *([], [1], {}, {"a": {"b": 1}}, {"": 1, "A": 2, "a": "x", "value": [], "İ": 1, "a.b": 2}),
]  # fmt: skip


def variations(*events):
    for event in events:
        for name in event:
            yield from (event | {name: value} for value in ODD)


def rows(log):
    return sum(len(stored(log, kind)) for kind in KINDS.values())


def test_any_value_in_any_field(post, log):
    common = {"id": None, "anonymous_id": "v"}
    events = [
        *variations(
            track(value=1, stream="s", sequence=1, properties={}) | common,
            exposure(warm_up=False, attributes={}) | common,
            link("u", "v") | common,
            {"type": "dropped", "id": None, "unit": "u", "count": 1},
        ),
        *(track(properties={"x": value, str(value)[:50]: 1}) for value in ODD),
    ]
    draw, accepted = random.Random(0), 0
    for first in range(0, len(events), 50):
        body = json.dumps({"events": events[first : first + 50], "sent_at": draw.choice([NOON, *ODD])})
        accepted += post("/v1/events", content=body).json()["accepted"]
    assert 100 < rows(log) == accepted - log.counts()["production"]["duplicates"]


def test_any_value_in_any_of_segments_fields(post, log):
    common = {"userId": "u", "anonymousId": "v", "messageId": None, "timestamp": None}
    seen = {"experiment_id": "e", "variation_id": "a", "version": 1, "unit": "u", "unit_type": "user"}
    messages = [
        *variations(common | {"type": "page", "name": "n"}, common | {"type": "alias", "previousId": "w"}),
        *(common | {"type": "track", "event": "Experiment Viewed", "properties": each} for each in variations(seen)),
        *(common | {"type": "track", "event": "e", "properties": each} for each in variations({"revenue": 1})),
    ]
    assert post("/v1/batch", content=json.dumps({"batch": messages})).json()["accepted"] > 100
    assert rows(log) == log.counts()["production"]["stored"] > 100
