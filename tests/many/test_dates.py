import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import twyman
from many.support import START, document, logs

STORED = {
    "instants": lambda times: times,
    "clocks": lambda times: times.dt.tz_convert("Asia/Tokyo").dt.tz_localize(None),
    "nanoseconds": lambda times: times.dt.as_unit("ns"),
    "milliseconds since 1970": lambda times: (times - pd.Timestamp(0, tz="UTC")) // pd.Timedelta("1ms"),
}


def _spoil(path, column):
    """Only a reader that never opens this column's pages can get past the file."""
    chunk = next(
        each for each in pq.read_metadata(path).row_group(0).to_dict()["columns"] if each["path_in_schema"] == column
    )
    with path.open("r+b") as file:
        file.seek(chunk["dictionary_page_offset"] or chunk["data_page_offset"])
        file.write(b"\xff" * chunk["total_compressed_size"])


@pytest.mark.parametrize("stored", STORED)
def test_files_of_other_dates_are_counted_and_not_read(tmp_path, stored):
    frames = logs()
    events = frames.pop("events").dropna(subset="timestamp")
    (folder := tmp_path / "events").mkdir()
    for name, shift in [("now", 0), ("old", -200), ("new", 200)]:
        rows = events.assign(timestamp=STORED[stored](events["timestamp"] + pd.Timedelta(days=shift)))
        pq.write_table(pa.Table.from_pandas(rows, preserve_index=False), folder / f"{name}.parquet")
    for name in ("old", "new"):
        _spoil(folder / f"{name}.parquet", "user_id")
    spec = document() | {"timezone": "Asia/Tokyo"}

    def run(path):
        return twyman.analyze(
            spec | {"sources": {"events": {"path": str(path)}}}, experiment="early", frames=frames
        ).to_dict()

    year, month = run(folder), run(folder / "now.parquet")
    assert [each["raw"] for each in year["results"]] == [pytest.approx(each["raw"]) for each in month["results"]]
    year, month = year["inputs"][1], month["inputs"][1]
    more = {reason: month["left_out"][reason] + len(events) for reason in ("before the start", "after the cut-off")}
    assert (year["rows"], year["left_out"]) == (3 * len(events), month["left_out"] | more)


def test_rows_with_no_time_are_still_bad():
    frames = logs()
    events = frames["events"]
    found = twyman.analyze(document(), experiment="early", frames=frames).to_dict()
    assert found["inputs"][1]["rows"] == len(events)
    assert found["inputs"][1]["left_out"]["no time"] == events["timestamp"].isna().sum()
    assert (
        found["inputs"][1]["left_out"]["after the cut-off"]
        == (events["timestamp"] >= START + pd.Timedelta(days=10)).sum()
    )
    assert found["inputs"][0]["left_out"]["another experiment"] == 2700
    assert next(each for each in found["findings"] if each["check"] == "bad_rows")["status"] == "warn"
