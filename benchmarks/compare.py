"""Equal answers first, then the figures beside their targets."""

import json
import math
from collections.abc import Mapping

from benchmarks.measure import Run, mark

LEAST_SPEED_UP = 5
MOST_GIB = 2.5
MOST_SEQUENTIAL_COST = 1.5
MOST_AA_SECONDS = 30

_ROWS = {
    "m100": "Twyman, 100 metrics",
    "sequential": "Twyman, the same with a 14-day plan",
    "aa": "Twyman, 1,000 A/A splits, 100 metrics",
    "peer": "Polars and tea-tasting, 100 metrics",
    "floor": "Floor: DuckDB joins, nothing more",
    "m1000": "Twyman, 1,000 metrics",
    "small": "Twyman, CSV of 100,000 rows",
    "ttest": "pandas and SciPy, the same CSV",
}
_SAME_ANSWERS = [("m100", "peer"), ("m1000", "peer"), ("small", "ttest")]


def disagreements(runs: Mapping[str, Run]) -> list[str]:
    """Each raw difference that a peer gives and Twyman does not."""
    found = []
    for ours, theirs in _SAME_ANSWERS:
        rows = json.loads(runs[ours].output.read_text())["results"]
        raw = {row["metric"]: row["raw"]["difference"] for row in rows if row["segment"] is None}
        for metric, expected in json.loads(runs[theirs].output.read_text()).items():
            if raw.get(metric) is None or not math.isclose(raw[metric], expected, rel_tol=1e-7, abs_tol=1e-10):
                found.append(f"{ours}, {metric}: Twyman gives {raw.get(metric)} and the peer {expected}")
    return found


def summary(runs: Mapping[str, Run]) -> str:
    seconds = {name: run.seconds for name, run in runs.items()}
    speed_up, gib = seconds["peer"] / seconds["m100"], runs["m100"].peak_gib
    fast_enough, small_enough = speed_up >= LEAST_SPEED_UP, gib <= MOST_GIB
    looks, aa = seconds["sequential"] / seconds["m100"], seconds["aa"]
    cheap_looks, quick_aa = looks <= MOST_SEQUENTIAL_COST, aa < MOST_AA_SECONDS
    return "\n".join(
        [
            f"{'':38}{'Seconds':>8}{'Peak GiB':>10}",
            *(f"{label:38}{runs[name].seconds:8.2f}{runs[name].peak_gib:10.2f}" for name, label in _ROWS.items()),
            "",
            f"{speed_up:.2f}x the peer's speed (target: at least {LEAST_SPEED_UP}x) {mark(fast_enough)}",
            f"{gib:.2f} GiB at 100 metrics (target: at most {MOST_GIB} GiB) {mark(small_enough)}",
            f"{looks:.2f}x the time of a single look (target: at most {MOST_SEQUENTIAL_COST}x) {mark(cheap_looks)}",
            f"{aa:.2f} s for the A/A splits (target: under {MOST_AA_SECONDS} s) {mark(quick_aa)}",
            f"{seconds['m100'] / seconds['floor']:.2f}x the floor's time",
            f"{seconds['m1000'] / seconds['m100']:.2f}x the time for ten times the metrics",
            f"{seconds['ttest'] / seconds['small']:.2f}x the speed of pandas and SciPy on the CSV",
        ]
    )
