"""Erasure and retention."""

from datetime import UTC, datetime

import pyarrow.parquet as pq

from collector.support import DAY, NOON, append, column, exposure, link, stored, track
from twyman.store.events import EventLog


def traces(log, text):
    """The files that hold the text, as bytes or, in Parquet, once decompressed."""
    paths = [path for path in log.folder.rglob("*") if path.is_file()]
    unpacked = {path: str(pq.read_table(path).to_pylist()) for path in paths if path.suffix == ".parquet"}
    return [path.name for path in paths if text in unpacked.get(path, "") or text.encode() in path.read_bytes()]


def test_erasure_leaves_no_byte_of_the_unit(log):
    append(log, *(track("kim-4711", properties={"note": "their-secret" * 900}) for _ in range(20)), track("other"))
    append(log, exposure("phone-0815"), link("kim-4711", "phone-0815"), track("kim-4711", value="bad"), "kim")
    stored(log)
    append(log, {"type": "dropped", "unit": "kim-4711", "count": 1}, track("kim-4711"))  # these are still queued
    assert len(traces(log, "kim-4711")) > 2
    erased = log.erase("production", "kim-4711")
    assert erased == {"exposures": 1, "events": 21, "identities": 1, "drops": 1, "rejected": 1}
    assert [traces(log, text) for text in ("kim-4711", "phone-0815", "their-secret")] == [[], [], []]
    assert column(log, "user_id") == [event["unit"] for event in log.recent("production")] == ["other"]
    assert len(log.rejected("production")) == 1


def test_erasure_spares_other_people_and_environments(log):
    append(log, link("1", "shared"), link("2", "shared"), link("1", "3"), link("3", "tablet"))
    append(log, *(track(unit) for unit in ("1", "2", "3", "shared", "11")), track("11", value="bad"))
    append(log, track("1"), environment="staging")
    EventLog(log.folder).erase("production", "1")
    assert sorted(column(log, "user_id")) == ["11", "2", "3", "shared"]
    assert sorted(column(log, "user_id", "identities")) == ["2", "3"]
    assert (len(log.rejected("production")), len(stored(log, environment="staging"))) == (1, 1)


def test_erasure_blanks_the_id_in_other_units_properties(log):
    invite = {"referred_by": "kim-4711", "seats": 3, "to": {"people": ["lee-0042", "kim-4711"]}}
    append(log, track("lee", properties=invite), track("max", properties={"referred_by": "lee-0042"}), track("sam"))
    append(log, exposure("lee", attributes={"manager": "kim-4711"}))
    assert not any(log.erase("production", "kim-4711").values())
    assert traces(log, "kim-4711") == [] and "kim-4711" not in str(log.recent("production"))
    found = {row["user_id"]: (row["referred_by"], row["seats"]) for row in stored(log)}
    assert found == {"lee": (None, 3), "max": ("lee-0042", None), "sam": (None, None)}
    assert column(log, "user_id", "exposures") == ["lee"]


def test_an_id_that_could_be_anything_is_blanked_only_where_a_user_is_meant(log):
    append(log, track("8", properties={"quantity": 7, "product_id": "7", "inviter": {"userId": 7}}))
    log.erase("production", "7")
    assert column(log, "properties") == ['{"quantity":7,"product_id":"7","inviter":{"userId":null}}']


def test_a_late_retry_does_not_bring_an_erased_event_back(log):
    append(log, event := track())
    log.erase("production", "u1")
    append(log, event)
    assert stored(log) == []


def test_expiry_goes_by_each_event_s_time(log, clock):
    append(log, track("long-gone", time=NOON), exposure("long-gone"), 7)
    append(log, track("long-gone"), environment="staging")
    clock.now += 10 * DAY
    append(log, track("long-gone", time=NOON + DAY - 1), track("kept", time=NOON + DAY), 8)
    expired = log.expire(datetime.fromtimestamp(NOON + DAY, UTC))
    assert expired == {"exposures": 1, "events": 3, "identities": 0, "drops": 0, "rejected": 1}
    assert (column(log, "user_id"), traces(log, "long-gone")) == (["kept"], [])
    assert [path.name for path in log.folder.glob("parquet/*/*/*")] == ["received=2026-03-12"]
