import random
from datetime import datetime, timedelta

import pytest

from engines.reading import CLOCK, INSTANT, column_file, instant, read, read_cells, refusal, saved

MOMENT = instant(2026, 3, 2, 14, 30)
SECONDS = MOMENT // 10**6
WITH_ZONE = [
    "2026-03-02T14:30:00Z", "2026-03-02t14:30:00z", "2026-03-02 14:30:00 UTC", "2026-03-02T16:30:00+02:00",
    "2026-03-02 09:30:00-05", "2026-03-02 20:00:00 +0530", "2026-03-02 11:00:00.000 -03:30", "2026-03-02 14:00 -0030",
    "2026-03-02 09:30:00 EST", "2026-03-02 15:30:00 Europe/Paris", "2026-03-02T15:30+01:00[Europe/Paris]",
    "2026-03-02 15:30:00 +0100 CET", "2026-03-02T16:30:00 +02:00", "2026-03-02 15:30:00 GMT+1", "20260302T143000Z",
    "Mon, 02 Mar 2026 14:30:00 GMT", "Mon Mar 02 2026 15:30:00 GMT+0100 (Central European Standard Time)",
    str(SECONDS), f"{SECONDS}.0", f"{SECONDS}000", f"{SECONDS}000000", f"{SECONDS}000000999", f"\u00a0{SECONDS} ",
]  # fmt: skip
WITHOUT_ZONE = [
    "2026-03-02 14:30:00", "2026-03-02T14:30", " 2026-03-02 14:30 ", "2026/03/02 14:30", "2026-3-2 14:30",
    "2026.03.02 14:30", "2026-03-02 02:30:00 PM", "2026-03-02 2:30pm", "02.03.2026 14:30", "2.3.26 14.30",
    "2 March 2026 14:30", "02-Mar-26 14:30", "March 2nd, 2026 at 2:30\u202fPM", "Monday, Mar 2, 2026, 2:30 p.m.",
    "20260302143000", "46083.6041666667", "2026. 03. 02. 14:30", "2.3.2026. 14:30:00", "2.3.2026 klo 14.30.00",
    "02.03.2026 kl. 14.30", "2026/3/2 2:30:00 p.\u00a0m.", "2026年3月2日 14:30", "2026. 3. 2 오후 2:30:00",
    "2026/3/2 下午 2:30:00",
]  # fmt: skip


@pytest.mark.parametrize(("zone", "hours_east"), [("UTC", 0), ("Asia/Tokyo", 9)])
def test_offsets_are_honoured_and_other_times_are_in_the_specs_zone(tmp_path, zone, hours_east):
    expected = dict.fromkeys(WITH_ZONE, MOMENT) | dict.fromkeys(WITHOUT_ZONE, MOMENT - hours_east * 3600 * 10**6)
    assert dict(zip(expected, read_cells(tmp_path, expected, INSTANT, timezone=zone), strict=True)) == expected


def test_dates_fractions_midnight_and_missing_times(tmp_path):
    cells = {
        "2026-03-02": instant(2026, 3, 2),
        "20260302": instant(2026, 3, 2),
        "2026-03-02T14:30:00.123456789Z": MOMENT + 123456,
        "2026-03-02 14:30:00,5": MOMENT + 500000,
        "Mar 2 2026 12:05 AM": instant(2026, 3, 2, 0, 5),
        "Mar 2 2026 12:05 PM": instant(2026, 3, 2, 12, 5),
        "2026. 3. 2 오전 12:05:00": instant(2026, 3, 2, 0, 5),
        "2026年3月2日": instant(2026, 3, 2),
        **dict.fromkeys(["", "NaT", "null", "0"]),
    }
    assert read_cells(tmp_path, cells, INSTANT) == list(cells.values())


def test_the_clock_follows_summer_time(tmp_path):
    cells = ["2026-01-10T12:00:00Z", "2026-07-10T12:00:00Z", "2026-07-10 12:00"]
    clocks = read_cells(tmp_path, cells, CLOCK, timezone="Europe/Paris")
    assert clocks == [datetime(2026, 1, 10, 13), datetime(2026, 7, 10, 14), datetime(2026, 7, 10, 12)]


@pytest.mark.parametrize(("evidence", "expected"), [("13/02/2026", (2026, 2, 1)), ("2/13/26", (2026, 1, 2))])
def test_one_date_far_down_settles_the_order(tmp_path, evidence, expected):
    assert read_cells(tmp_path, ["01/02/2026"] * 3000 + [evidence], INSTANT)[0] == instant(*expected)


def test_another_column_settles_the_order(tmp_path):
    path = saved(tmp_path / "t.csv", "a,b\n01/02/2026,01/25/2026\n")
    assert read(path, {"a": INSTANT}) == [(instant(2026, 1, 2),)]


def test_an_ambiguous_column_asks_for_the_order(tmp_path):
    message = refusal(column_file(tmp_path, ["01/01/2026", "01/02/26"]), {"x": INSTANT})
    assert "line 3" in message and "dates:" in message
    assert read_cells(tmp_path, ["01/02/26"], INSTANT, dates="dmy") == [instant(2026, 2, 1)]
    assert read_cells(tmp_path, ["01/02/26"], INSTANT, dates="mdy") == [instant(2026, 1, 2)]


def test_two_orders_in_a_column_are_refused(tmp_path):
    message = refusal(column_file(tmp_path, ["13/01/2026", "14/01/2026", "01/15/2026"]), {"x": INSTANT})
    assert "line 4" in message and "day first" in message


@pytest.mark.parametrize(
    "cell",
    [
        "soon", "2026-02-30", "2026-03-02 25:00", "14:30", "17", "26-03-02", "infinity", "2026-03-02 14:30:00 CST",
        "2026-03-02 14:30:00 PM", "1e30",
    ],
)  # fmt: skip
def test_a_cell_that_is_no_time_is_refused_by_line(tmp_path, cell):
    message = refusal(column_file(tmp_path, ["2026-03-02", cell]), {"x": INSTANT})
    assert message.startswith(f"t.csv, line 3, column 'x': '{cell}' is not a date")


@pytest.mark.parametrize("date", ["%Y-%m-%d", "%d/%m/%Y", "%m/%d/%Y", "%m/%d/%y", "%d-%m-%Y", "%d.%m.%Y", "%b %d, %Y"])
@pytest.mark.parametrize("clock", ["%H:%M:%S", "%I:%M:%S %p"])
def test_formatted_times_read_back(tmp_path, date, clock):
    draw = random.Random(date + clock)
    moments = [datetime(2001, 1, 1) + timedelta(seconds=draw.randrange(10**9)) for _ in range(300)]
    assert read_cells(tmp_path, [moment.strftime(f"{date} {clock}") for moment in moments], CLOCK) == moments
