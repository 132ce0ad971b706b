"""Designs of groups that cannot answer their question, or cannot be served."""

import pytest

from twyman.spec.load import from_mapping
from twyman.spec.problem import SpecError

AB = {"variants": {"a": 50, "b": 50}, "control": "a"}
HASHED = {"kind": "clusters", "by": "city"}
DRAWN = HASHED | {"assigned": {"a": ["p", "q"], "b": ["r", "s"]}}
NETWORK = DRAWN | {"kind": "network", "mixed": ["t", "u"]}
PAIRS = {"kind": "pairs", "by": "city", "pairs": [[f"a{n}", f"b{n}"] for n in range(6)]}
SWITCHBACK = {"kind": "switchback", "block": "1d"}
THREE = {"variants": {"a": 1, "b": 1, "c": 1}, "start": "2026-01-01"}


def load(design, other=None, **keys):
    others = {} if other is None else {"other": AB | other}
    return from_mapping({"experiments": others | {"e": AB | keys | {"design": design}}})


@pytest.mark.parametrize(
    ("design", "keys", "said"),
    [
        (HASHED | {"assigned": {"a": ["p"], "b": ["q", "r"]}}, {}, "'a' has 1 cluster"),
        (HASHED | {"assigned": {"a": ["p", "q"]}}, {}, "'b' has 0 clusters"),
        (HASHED | {"assigned": {"a": ["p", "q"], "b": ["q", "r"]}}, {}, "'q' is listed twice"),
        (HASHED | {"assigned": {"a": ["p", "q"], "c": ["r", "s"]}}, {}, "no variant 'c'"),
        (HASHED | {"by": "user_id"}, {}, "names one unit"),
        (NETWORK | {"mixed": ["t", "p"]}, {}, "'p' is listed twice"),
        (NETWORK | {"mixed": ["t"]}, {}, "under 2 mixed"),
        (PAIRS | {"pairs": PAIRS["pairs"][:5]}, {}, "at least 6 pairs"),
        (PAIRS, {"alpha": 0.01}, "at least 8 pairs"),
        (PAIRS, {"variants": {"a": 9, "b": 1}}, "fair coin"),
        (PAIRS | {"pairs": [*PAIRS["pairs"], ["x", "x"]]}, {}, "'x' is listed twice"),
        (SWITCHBACK | {"washout": "24h"}, {}, "the whole block"),
        (SWITCHBACK | {"block": "1.5s"}, {}, "whole seconds"),
        (SWITCHBACK, {"duration": "5d"}, "at least 6 days"),
        (SWITCHBACK, {"sticky": True}, "stored variant"),
        (HASHED, {"phases": [{"start": "2026-02-01", "weights": {"a": 1, "b": 9}}]}, "move whole groups"),
        (HASHED, {"ramp": [{"requests": "5%"}, {"share": "100%"}]}, "on every request"),
        (DRAWN, {"traffic": "50%"}, "groups that were drawn"),
        (PAIRS, {"ramp": [{"share": "1%"}, {"share": "100%"}]}, "ramp: \\[\\]"),
        (PAIRS, {"certify": True}, "same draw again"),
        (HASHED, {"layer": "l", "other": {"layer": "l"}}, "by user_id, and this by city"),
        (SWITCHBACK, {"other": {"holdout": "e"}}, "same units back"),
        (PAIRS, {"replicates": "other", "other": {"design": PAIRS}}, "Draw the groups anew"),
    ],
)
def test_refused(design, keys, said):
    with pytest.raises(SpecError, match=said):
        load(design, **keys)


@pytest.mark.parametrize(
    ("design", "keys"),
    [
        (NETWORK, {"holdout": "other", "other": {}}),
        (PAIRS | {"pairs": PAIRS["pairs"][:5]}, {"sides": 1}),
        (SWITCHBACK, {"duration": "6d", "traffic": "10%", "layer": "l", "other": {"layer": "l"}}),
        (SWITCHBACK | {"by": "city"}, {"duration": "2d"}),
        (HASHED, {"layer": "l", "other": {"layer": "l", "design": HASHED}}),
        (HASHED, {"other": {"holdout": "e"}}),
        (HASHED, THREE | {"phases": [{"start": "2026-02-01", "weights": {"a": 50, "c": 50}}]}),
    ],
)
def test_accepted(design, keys):
    assert load(design, **keys).project.experiments["e"].design.kind == design["kind"]
