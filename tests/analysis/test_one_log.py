"""One log that holds both exposures and events."""

import pandas as pd
import pytest

import twyman

SHOWN = pd.DataFrame({"user_id": range(40), "timestamp": "2025-03-03 10:00", "variant": ["a", "b"] * 20})
SHOWN = SHOWN.assign(event="shown", experiment="test")
ORDERS = pd.DataFrame({"user_id": range(30), "timestamp": "2025-03-03 11:00", "event": "order"})


def analysed(folder, log, source="./log.csv", **exposures):
    log.to_csv(folder / "log.csv", index=False)
    ORDERS.to_csv(folder / "orders.csv", index=False)
    spec = {
        "exposures": {"path": f"{folder}/log.csv"} | exposures,
        "sources": {"events": {"path": f"{folder}/{source}"}},
        "metrics": {"orders": {"kind": "count", "where": "event = 'order'"}},
        "experiments": {"test": {"variants": {"a": 1, "b": 1}, "control": "a"}},
    }
    report = twyman.analyze(spec)
    return report.inputs[0].left_out, next(each.status for each in report.findings if each.check == "bad_rows")


@pytest.mark.parametrize(
    "log",
    [
        pd.concat([SHOWN, ORDERS]),
        pd.concat([SHOWN, ORDERS]).assign(experiment="test"),
        pd.concat([SHOWN, ORDERS]).drop(columns="experiment"),
    ],
)
def test_events_are_called_events(tmp_path, log):
    assert analysed(tmp_path, log) == ({"an event, not an exposure": 30}, "pass")


def test_other_experiments_are_still_counted(tmp_path):
    log = pd.concat([SHOWN, ORDERS, SHOWN[:5].assign(experiment="other")])
    assert analysed(tmp_path, log)[0] == {"another experiment": 5, "an event, not an exposure": 30}
    assert analysed(tmp_path, log, "orders.csv")[0] == {"another experiment": 5, "no experiment": 30}


def test_a_row_that_is_known_to_be_an_exposure_needs_a_variant(tmp_path):
    log = pd.concat([SHOWN, ORDERS, SHOWN[:2].assign(variant=None)])
    left_out, status = analysed(tmp_path, log, where="event = 'shown'")
    assert (left_out["no variant"], status) == (2, "warn")
    assert analysed(tmp_path, log.assign(experiment="test"), "orders.csv") == ({"no variant": 32}, "block")
