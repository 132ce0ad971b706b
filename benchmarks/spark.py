"""100 metrics on Spark, beside one query a metric on the same cluster: `python -m benchmarks.spark`."""

import argparse
import json
import math
import os
import sys
import time
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from pyspark.sql import SparkSession

import twyman
from benchmarks import workload
from twyman.engines.spark.session import TUNING

LEAST_RATIO = 3

_SETTINGS: dict[str, Any] = {
    "spark.executor.memory": "4g",
    "spark.driver.memory": "2g",
    "spark.driver.host": "127.0.0.1",
    "spark.driver.bindAddress": "127.0.0.1",
    "spark.sql.shuffle.partitions": 8,
    "spark.log.level": "OFF",
    "spark.ui.enabled": False,
    "spark.ui.showConsoleProgress": False,
}

# What a team writes by hand. It has no caps, no adjustment and no checks, and shares the cached units.
_UNITS = """SELECT user_id, min(timestamp) AS first_seen, min(variant) AS variant, {firsts}
    FROM exposures GROUP BY user_id HAVING min(variant) = max(variant)"""
_METRIC = """SELECT variant, {segments}, count(*) AS n, sum(y) AS y, sum(x) AS x,
        var_samp(y), var_samp(x), covar_samp(x, y)
    FROM (SELECT u.user_id, variant, {segments}, {top} AS y, {bottom} AS x FROM units u
        LEFT JOIN (SELECT * FROM events WHERE {where}) e ON e.user_id = u.user_id AND e.timestamp >= first_seen
        GROUP BY u.user_id, variant, {segments})
    GROUP BY variant, {segments}"""
_TALLIES = {"count": "count(e.user_id)", "sum": "coalesce(sum(value), 0)", "conversion": "sign(count(e.user_id))"}


def by_hand(spark: Any, metrics: dict[str, Any], name: str) -> float:
    """The difference between the arms, from the moments of each cell."""
    metric = metrics[name]
    top, bottom = (metrics[metric[key]] if key in metric else None for key in ("numerator", "denominator"))
    top = top or metric
    tallies = {"top": _TALLIES[top["kind"]], "bottom": _TALLIES[bottom["kind"]] if bottom else "1"}
    cells = spark.sql(_METRIC.format(segments=", ".join(workload.SEGMENTS), where=top["where"], **tallies)).collect()
    control, treatment = ([each for each in cells if each.variant == arm] for arm in ("control", "treatment"))
    before, after = (sum(each.y for each in arm) / sum(each.x for each in arm) for arm in (control, treatment))
    return float(after - before)


def compare(spark: Any, data: Path, every: int) -> None:
    spec = json.loads((data / "twyman.yaml").read_text())
    plan = spec["experiments"]["m100"]
    names = [*plan["oec"], *plan["guardrails"], *plan["diagnostics"]]
    for log, path in (("exposures", "exposures.parquet"), ("events", "events")):
        spark.read.parquet(str(data / path)).createTempView(log)
    firsts = ", ".join(f"min_by({each}, timestamp) AS {each}" for each in workload.SEGMENTS)
    spark.sql(_UNITS.format(firsts=firsts)).cache().createTempView("units")
    by_hand(spark, spec["metrics"], names[0])  # untimed: it fills the cache and warms the executors

    began = time.perf_counter()
    report = twyman.analyze(data / "twyman.yaml", experiment="m100", engine=spark, sql=True)
    ours, began = time.perf_counter() - began, time.perf_counter()
    theirs = {name: by_hand(spark, spec["metrics"], name) for name in names[::every]}
    scaled = (time.perf_counter() - began) * len(names) / len(theirs)

    for name, difference in theirs.items():
        if not math.isclose(report.result(name).raw.difference or 0, difference, rel_tol=1e-6, abs_tol=1e-9):
            sys.exit(f"The raw differences of {name} are not equal.")
    print(f"{len(names)} metrics on {spark.conf.get('spark.master')}, in seconds. The raw differences are equal.")
    print(f"  one query a metric  {scaled:7.1f}  ({len(theirs)} were timed)")
    print(f"  twyman              {ours:7.1f}  ({len(report.sql)} queries)")
    print(f"Twyman is {scaled / ours:.1f} times as fast. The target is {LEAST_RATIO}.")


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.spark", description=__doc__)
    parser.add_argument("--users", type=int, default=1_000_000, help="the size of the workload")
    parser.add_argument("--data", type=Path, help="a workload that is written already")
    parser.add_argument("--master", default="local-cluster[2,1,4096]")
    parser.add_argument("--every", type=int, default=7, help="time each Nth metric's query, and scale up")
    options = parser.parse_args()
    os.environ.setdefault("SPARK_LOCAL_IP", "127.0.0.1")
    with TemporaryDirectory() as scratch:
        data = options.data or Path(scratch, "data")
        if not options.data:
            workload.main(data, options.users, seed=1)
        settings = {**TUNING, **_SETTINGS, "spark.local.dir": scratch}
        with SparkSession.builder.master(options.master).config(map=settings).getOrCreate() as spark:
            compare(spark, data.absolute(), options.every)


if __name__ == "__main__":
    main()
