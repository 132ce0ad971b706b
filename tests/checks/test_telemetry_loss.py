import numpy as np
import pandas as pd
import pytest

from analysis.support import at
from checks.habits import METRICS, analyze, found, in_treatment, lifted, shop, status
from twyman.errors import InputError

CHECK = "telemetry_loss"


def numbered(seed, *, per_day=False, units=2000):
    frames = shop(seed, lifted(lambda v: 0.5), units=units)
    events = frames["events"]
    keys = [events.user_id, events.timestamp.dt.day] if per_day else events.user_id
    events["sequence"] = events.groupby(keys).cumcount() + 1
    return frames


def lose(frames, control, treatment, among=True):
    chance = np.where(in_treatment(frames), treatment, control) * among
    return frames | {"events": frames["events"][np.random.default_rng(0).random(len(chance)) >= chance]}


def test_gaps_that_differ_by_arm_spoil_every_metric_on_those_events():
    metrics = METRICS | {"visits": {"kind": "visits"}}
    report = analyze(lose(numbered(1), 0.02, 0.08), metrics, diagnostics=["orders_a_view", "visits"])
    [warning] = found(report, CHECK)
    assert warning.chart.lines[0].values == pytest.approx((0.02, 0.08), abs=0.007)
    assert (warning.variant, set(warning.spoils)) == ("B", {"orders", "views", "orders_a_view", "visits"})
    assert report.verdicts["B"].verdict != "ship"


@pytest.mark.parametrize("per_day", [False, True], ids=["one count", "restarts"])
def test_equal_loss_passes_and_is_shown(per_day):
    [passed] = found(analyze(lose(numbered(2, per_day=per_day), 0.1, 0.1)), CHECK)
    assert passed.status == "pass"
    assert "% in A" in passed.message


@pytest.mark.parametrize(
    "change",
    [
        lambda e: pd.concat([e, e.sample(frac=0.2, random_state=0)]),
        lambda e: pd.concat([e, e[e.sequence == 2].assign(timestamp=lambda d: d.timestamp + pd.Timedelta(days=2))]),
        lambda e: pd.concat([e, e.assign(sequence=None)]),
        lambda e: e.assign(sequence=e.sequence + 500),
        lambda e: e.assign(sequence=np.where(e.sequence > 3, e.sequence - 3, e.sequence + 50)),
        lambda e: e.assign(
            sequence=e[e.timestamp < at(days=12)].sample(frac=1, random_state=0).groupby("user_id").cumcount()
        ),
    ],
    ids=["copies", "late copies", "unnumbered", "begun earlier", "restarted", "out of order"],
)
def test_what_is_not_loss(change):
    frames = numbered(3, units=400)
    [passed] = found(analyze(frames | {"events": change(frames["events"])}, end=at(days=12)), CHECK)
    assert "at 0.00% in A and 0.00% in B" in passed.message


def test_declared_columns_with_streams_and_unnumbered_server_events():
    frames = shop(4, units=2000)
    events = frames["events"]
    events["tab"] = np.random.default_rng(4).choice(["left", "right"], len(events))
    events["n"] = events.query("event == 'view'").groupby(["user_id", "tab"]).cumcount()
    sources = {"events": {"sequence": "n", "stream": "tab"}}
    [warning] = found(analyze(lose(frames, 0, 0.1), sources=sources, diagnostics=["views"]), CHECK)
    assert warning.chart.lines[0].values == pytest.approx((0, 0.1), abs=0.015)
    assert warning.spoils == ("views",)


def test_a_column_that_is_not_a_counter_is_left_alone():
    frames = shop(5, units=400)
    rng, size = np.random.default_rng(5), len(frames["events"])
    for values in (rng.integers(1, 9, size), np.arange(size), rng.choice(["welcome", "1"], size)):
        frames["events"]["sequence"] = values
        assert status(analyze(frames), CHECK) == "skipped"
    frames["events"]["sequence"] = np.arange(size)
    [skipped] = found(analyze(frames, sources={"events": {"sequence": "sequence"}}), CHECK)
    assert "does not count up" in skipped.message
    with pytest.raises(InputError, match=r"sources\.events\.sequence.*no column 'seq'"):
        analyze(frames, sources={"events": {"sequence": "seq"}})


def test_an_excluded_outage_leaves_no_gaps():
    frames = numbered(6)
    frames = lose(frames, 0, 1, frames["events"].timestamp.between(at(days=8), at(days=9), "left").to_numpy())
    assert status(analyze(frames), CHECK) == "warn"
    assert (
        status(analyze(frames, exclude=[{"start": at(days=8), "end": at(days=9), "reason": "outage"}]), CHECK) == "pass"
    )


@pytest.mark.parametrize(("loss", "expected"), [(0.05, "pass"), (0.15, "warn")])
def test_a_client_event_against_its_server_twin(loss, expected):
    frames = shop(7, lifted(lambda v: 0.5), units=2000)
    charges = frames["events"].query("event == 'order'").assign(event="charge")
    frames = lose(frames, 0.05, loss, frames["events"].event.eq("order").to_numpy())
    frames["events"] = pd.concat([frames["events"], charges])
    metrics = METRICS | {"charges": {"kind": "count", "where": "event = 'charge'"}}
    metrics["orders"] = METRICS["orders"] | {"twin": "charges"}
    [only] = found(analyze(frames, metrics, diagnostics=["revenue", "views"]), CHECK)
    assert only.status == expected
    if expected == "warn":
        assert only.spoils == ("orders", "revenue")
        assert only.chart.lines[0].values == pytest.approx((0.95, 0.85), abs=0.02)


def test_a_client_event_that_one_arm_never_sends():
    frames = shop(9, units=400)
    charges = frames["events"].query("event == 'order'").assign(event="charge")
    frames["events"] = pd.concat([lose(frames, 0, 1)["events"], charges])
    metrics = {"charges": {"kind": "count", "where": "event = 'charge'"}}
    metrics["orders"] = METRICS["orders"] | {"twin": "charges"}
    assert "100.00% in A and 0.00% in B" in found(analyze(frames, metrics), CHECK)[0].message


def with_drops(control, treatment, change=lambda drops: drops):
    whole = shop(8, lifted(lambda v: 0.5), units=2000)
    frames = lose(whole, control, treatment)
    drops = whole["events"].drop(frames["events"].index)[["user_id", "timestamp"]].assign(count=1)
    [only] = found(analyze(frames | {"drops": change(drops)}, top={"drops": {}}), CHECK)
    return only


def test_reported_drops():
    assert with_drops(0.05, 0.05).status == "pass"
    assert with_drops(0.01, 0.05, lambda drops: drops.assign(count=np.nan)).status == "warn"
    assert with_drops(0.01, 0.05).chart.lines[0].values == pytest.approx((0.01, 0.05), abs=0.006)


def test_drops_without_a_unit():
    few = with_drops(0.002, 0.002, lambda drops: drops.assign(user_id=None))
    assert (few.status, "with no unit" in few.message) == ("pass", True)
    many = with_drops(0.05, 0.05, lambda drops: drops.drop(columns="user_id"))
    assert (many.status, many.variant, many.spoils) == ("warn", None, ("orders",))


@pytest.mark.parametrize("name", ["client_seq", "Event_Sequence", "seq_no"])
def test_a_counter_is_found_under_its_usual_names(name):
    frames = lose(numbered(1), 0.02, 0.08)
    assert status(analyze(frames | {"events": frames["events"].rename(columns={"sequence": name})}), CHECK) == "warn"
