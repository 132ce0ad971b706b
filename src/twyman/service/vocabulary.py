"""The events and properties that the collector has seen lately, to build metrics from."""

from collections import Counter, defaultdict
from dataclasses import dataclass
from datetime import timedelta
from functools import partial

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.dataset as ds

from twyman.service.installation import Installation
from twyman.service.workers import Progress
from twyman.store.events import rows

SPAN = timedelta(weeks=4)

_MOST_EVENTS, _MOST_VALUES = 500, 30
_SAMPLED_ROWS = 200_000  # for properties' values. Every event's name is counted


@dataclass(frozen=True)
class Vocabulary:
    events: dict[str, int]  # how many of each, the commonest first
    values: dict[str, list[str]]  # by property, the commonest of those that repeat
    numbers: list[str]  # the properties that can be added up


def seen(here: Installation, environment: str, progress: Progress) -> Vocabulary:
    with here.log.snapshot(environment, since=here.platform.clock() - SPAN) as logs:
        if "events" not in logs.paths:
            return Vocabulary({}, {}, [])
        return here.workers.run(partial(_survey, logs.paths["events"]), progress)


def _survey(folder: str, progress: Progress) -> Vocabulary:
    log = ds.dataset(folder)
    events: Counter[str] = Counter()
    for batch in log.to_batches(columns=["event"]):
        events.update(_counts(batch["event"]))
    ours = set(rows.schema("events").names) - {"value"}
    properties = [each for each in log.schema if each.name not in ours]
    values: dict[str, Counter[str]] = defaultdict(Counter)
    files = list(log.get_fragments())
    for file in files:
        texts = [each.name for each in properties if pa.types.is_string(each.type) or pa.types.is_boolean(each.type)]
        sample = file.head(max(_SAMPLED_ROWS // len(files), 1), columns=texts)
        for name in texts:
            values[name].update(_counts(sample[name].cast(pa.string())))
    return Vocabulary(
        dict(events.most_common(_MOST_EVENTS)),
        {
            each.name: [value for value, count in values[each.name].most_common(_MOST_VALUES) if count > 1]
            for each in properties
        },
        [each.name for each in properties if pa.types.is_integer(each.type) or pa.types.is_floating(each.type)],
    )


def _counts(column: pa.Array) -> dict[str, int]:
    found = pc.value_counts(column.drop_null())
    return dict(zip(found.field("values").to_pylist(), found.field("counts").to_pylist(), strict=True))
