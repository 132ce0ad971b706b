"""The replay of a switchback, and `twyman design switchback`."""

import csv
import json
import re
from datetime import datetime

import numpy as np
import pytest
from scipy import stats

from cli.support import run
from designs.test_pairs import PAGE
from twyman.api.designs.switchback import switchback
from twyman.designs.switchbacks import block_of, schedule, start_of, whole_blocks
from twyman.errors import InputError
from twyman.spec.designs.groups import Switchback
from twyman_sdk.rules import Rules


def test_blocks_and_their_edges():
    design, second = Switchback(kind="switchback", block="60s", offset="7s"), 10**6
    assert [block_of(design, 67 * second + each) for each in (-1, 0)] == [0, 1]
    assert start_of(design, 2) == 127 * second
    assert whole_blocks(design, 67 * second, 187 * second) == range(1, 3)
    assert not whole_blocks(design, 67 * second + 1, 187 * second - 1)


def test_blocks_and_cities_draw_independently():
    bern, cork = (np.array(schedule("s", {"a": 1, "b": 1}, range(8001), city)) == "b" for city in ("Bern", "Cork"))
    assert stats.chisquare(np.bincount(4 * bern[1:] + 2 * bern[:-1] + cork[1:])).pvalue > 0.01


def test_the_manuals_example_writes_the_schedule_that_is_served(tmp_path):
    command = re.search(r"^    twyman (design switchback .*)", PAGE.read_text(), re.MULTILINE)[1]
    done = run(*command.split(), "--start", "2026-03-02T00:30+01:00", cwd=tmp_path)
    assert "168 blocks" in done.stdout and "12.5%" in done.stdout, done.stderr
    rows = list(csv.DictReader((tmp_path / "switchback-schedule.csv").read_text().splitlines()))
    assert (len(rows), rows[0]["start"]) == (336, "2026-03-01 23:30:00Z")
    now = [0]
    rules = Rules(json.loads(run("config", "twyman.yaml", cwd=tmp_path).stdout), clock=lambda: now[0])
    for row in rows:
        now[0], end = (datetime.fromisoformat(row[name]).timestamp() for name in ("start", "end"))
        answer = rules.evaluate("switchback", "u1", row)
        assert (answer.variant, answer.until) == (row["variant"], end)


@pytest.mark.parametrize(
    ("options", "said"),
    [
        ({"washout": "2h"}, "--washout: this takes the whole block"),
        ({"block": "7d"}, "--block: the `duration` holds 2 blocks"),
        ({"block": "0"}, "--block"),
        ({"block": "1s"}, "200,000 rows"),
        ({"values": ["Bern"]}, "--by"),
        ({"salt": "a:b"}, "--salt"),
    ],
)
def test_refusals(options, said):
    with pytest.raises(InputError, match=said):
        switchback(**options)
