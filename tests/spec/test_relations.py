"""The keys that name another metric, a source or a range of time."""

import pytest

import twyman
from analysis.support import at, crowd, events, exposures, spec
from twyman.errors import InputError

COUNT, MEDIAN = {"kind": "count", "source": "events"}, {"kind": "quantile", "source": "events", "value": "x", "q": 0.5}
TWO = ("events", "calls")


@pytest.mark.parametrize(
    ("document", "message"),
    [
        (spec({"a": COUNT | {"parent": "b"}}), r"a\.parent.*no metric 'b'"),
        (spec({"a": COUNT | {"twin": "a"}}), r"a\.twin.*its own twin"),
        (spec({"a": COUNT | {"twin": "b"}, "b": MEDIAN}), r"a\.twin.*'b' is a quantile metric"),
        (spec({"a": COUNT | {"parent": "b"}, "b": MEDIAN}), r"a\.parent.*neither a part nor a whole"),
        (spec({}, trigger={"where": "true", "source": "evnts"}), r"trigger\.source.*no source 'evnts'"),
        (spec({}, sources=TWO, trigger={"where": "true"}), "this trigger needs a `source`"),
        (spec({}, sources=TWO) | {"bots": {"rate": {"events": 9}}}, r"bots\.rate.*needs a `source`"),
        (spec({}, sources=()) | {"bots": {"rate": {"events": 9}}}, "the rule for bots needs events"),
        (spec({}, exclude=[{"start": at(1), "end": at(1), "reason": "x"}]), r"exclude.*end.*not after the start"),
        (spec({}, trigger={"where": "step = 1"}), r"trigger\.where.*no column 'step'"),
        (spec({}) | {"bots": {"rate": {"events": 9, "where": "step = 1"}}}, r"bots\.rate\.where.*no column 'step'"),
    ],
)
def test_a_mistake_is_named_at_its_key(document, message):
    with pytest.raises(InputError, match=message):
        twyman.analyze(document, frames={"exposures": exposures(*crowd(2)), "events": events(("a0", at(1), 1.0))})
