"""Notes on a filter's value that no event has, where events have nearly that value."""

import re
from collections.abc import Iterator
from difflib import get_close_matches

from twyman.analysis.logs import Logs
from twyman.query import events, misspelt
from twyman.query.events import Labelled
from twyman.wording import counted

_MOST_VALUES = 20  # to look for, in one column
_LIKENESS = 0.75


def notes(logs: Logs, source: str, labelled: Labelled) -> Iterator[str]:
    """An event may just not have happened yet, so this is no error."""
    engine, scan = logs.job.engine, logs.scans[source]
    for lookup in scan.lookups.values():
        named = {value: code for value, (code, _) in lookup.values.items() if isinstance(value, str)}
        met = labelled.shares[lookup.name]
        absent = [value for value, code in named.items() if code not in met]
        if not absent or 0 not in met:
            continue
        found = engine.fetch(misspelt.commonest_values(events.read(scan, logs.source_keys(source)), lookup))
        counts = dict(zip(found["spelt"].tolist(), found["n"].tolist(), strict=True))
        for value in [value for value in absent if value not in counts][:_MOST_VALUES]:
            others = [other for other in counts if other not in named and _stem(other) != _stem(value)]
            for near in get_close_matches(value, others, n=1, cutoff=_LIKENESS):
                yield (
                    f"A filter names '{value}', which no event in {scan.reader.relation.label} has. "
                    f"Did you mean '{near}' ({counted(counts[near], 'event')})?"
                )


def _stem(value: str) -> str:
    """`step_4` is no misspelling of `step_3`."""
    return re.sub(r"\d+", "0", value)
