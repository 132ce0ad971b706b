"""The benchmark's runner notices wrong answers, failures and missed targets."""

import json
import sys

import pytest

from benchmarks import workload
from benchmarks.compare import disagreements, summary
from benchmarks.measure import Run, measure
from twyman.spec.load import from_mapping


@pytest.fixture
def runs(tmp_path):
    def build(*, difference=0.25, seconds=5.9, gib=2.5):
        rows = [
            {"metric": "clicks", "segment": None, "raw": {"difference": difference}},
            {"metric": "clicks", "segment": {"name": "country", "value": "US"}, "raw": {"difference": 9}},
        ]
        (tmp_path / "ours").write_text(json.dumps({"results": rows}))
        (tmp_path / "theirs").write_text(json.dumps({"clicks": 0.25}))
        ours = dict.fromkeys(["m100", "m1000", "small", "sequential", "aa"], Run(seconds, gib, tmp_path / "ours"))
        return ours | dict.fromkeys(["peer", "floor", "ttest"], Run(30, 4, tmp_path / "theirs"))

    return build


@pytest.mark.parametrize(("difference", "count"), [(0.25, 0), (0.25001, 3), (None, 3)])
def test_answers_are_compared(runs, difference, count):
    assert len(disagreements(runs(difference=difference))) == count


@pytest.mark.parametrize(("figures", "misses"), [({}, 0), ({"seconds": 6.1}, 1), ({"gib": 2.6}, 1)])
def test_a_miss_is_marked(runs, figures, misses):
    assert summary(runs(**figures)).count("MISSED") == misses


def test_a_run_has_its_output_and_its_memory(tmp_path):
    run = measure([sys.executable, "-c", "print(len(b'x' * 2**28))"], tmp_path / "output")
    assert int(run.output.read_text()) == 2**28 and 0.25 <= run.peak_gib < 25


def test_a_failed_command_stops_the_benchmark(tmp_path):
    with pytest.raises(SystemExit, match="status 1:\nno such file"):
        measure([sys.executable, "-c", "raise SystemExit('no such file')"], tmp_path / "output")


def test_the_workloads_spec_is_valid():
    experiments = from_mapping(workload.spec()).project.experiments
    assert {key: len(plan.roles) for key, plan in experiments.items()} == {"m100": 100, "m1000": 1000}
