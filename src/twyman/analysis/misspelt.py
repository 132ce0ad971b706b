"""Notes on a filter's value that no event has, where events have nearly that value."""

import re
from collections.abc import Collection, Iterable, Iterator
from difflib import get_close_matches

from sqlglot import exp

from twyman.analysis.logs import Logs
from twyman.engines import Engine
from twyman.query import events, misspelt
from twyman.query.events import Labelled
from twyman.query.scan import Lookup
from twyman.wording import counted

_MOST_VALUES = 20  # to look for, in one column
_LIKENESS = 0.75


def notes(logs: Logs, source: str, labelled: Labelled) -> Iterator[str]:
    """An event may just not have happened yet, so this is no error. Other dates are read only to confirm a note."""
    engine, scan, keys = logs.job.engine, logs.scans[source], logs.source_keys(source)
    for lookup in scan.lookups.values():
        spelt = {code: value for value, (code, _) in lookup.values.items()}
        own = _own_codes(logs, source, lookup)
        named = {value: code for code in own if isinstance(value := spelt[code], str)}
        met = labelled.shares[lookup.name]
        absent = sorted(value for value, code in named.items() if code not in met)
        if not absent or met.keys() <= own:
            continue
        if not _near(_counts(engine, events.read(scan, keys, labelled.span), lookup), absent, named):
            continue
        counts = _counts(engine, scan.reader.relation.read(keys | scan.fields), lookup)
        for value, near in _near(counts, absent, named):
            yield (
                f"A filter names '{value}', which no event in {scan.reader.relation.label} has. "
                f"Did you mean '{near}' ({counted(counts[near], 'event')})?"
            )


def _own_codes(logs: Logs, source: str, lookup: Lookup) -> set[int]:
    """A lookup also holds the values of the experiments that share its scan."""
    selections = [logs.trigger, logs.bot_events, *(each for each, _ in logs.uses(source, logs.compiled))]
    filters = [each.filter for each in selections if each and each.source == source]
    return {code for each in filters for code in dict(each.codes).get(lookup.name, ())}


def _counts(engine: Engine, rows: exp.Query, lookup: Lookup) -> dict[str, int]:
    found = engine.fetch(misspelt.commonest_values(rows, lookup))
    return dict(zip(found["spelt"].tolist(), found["n"].tolist(), strict=True))


def _near(seen: Collection[str], absent: Iterable[str], named: Collection[str]) -> list[tuple[str, str]]:
    """Each value that was not seen, with the likeliest of those that no filter names."""
    pairs = []
    for value in [value for value in absent if value not in seen][:_MOST_VALUES]:
        others = [other for other in seen if other not in named and _stem(other) != _stem(value)]
        pairs += [(value, near) for near in get_close_matches(value, others, n=1, cutoff=_LIKENESS)]
    return pairs


def _stem(value: str) -> str:
    """`step_4` is no misspelling of `step_3`."""
    return re.sub(r"\d+", "0", value)
