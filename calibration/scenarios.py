"""Simulated shops through the whole product, on every core: files on disk, then `twyman.analyze`."""

import gc
import os
from collections.abc import Sequence
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass
from multiprocessing import get_context
from pathlib import Path
from tempfile import TemporaryDirectory

from numpy.random import Generator

import twyman
from calibration.tables import Figure
from twyman.scorecard import Finding
from twyman.simulate import Scenario, write


@dataclass(frozen=True)
class Rate(Figure):
    """Judged as it stands, so it is shown without its error."""

    def __str__(self) -> str:
        return f"{self.value:{self.style}}"


def rate(flags: Sequence[bool], style: str = ".0%") -> Rate:
    return Rate(sum(flags) / len(flags), 0, style)


def seeds(rng: Generator, count: int) -> list[int]:
    return [int(each) for each in rng.integers(10**9, size=count)]


def findings_of_each(scenarios: Sequence[Scenario]) -> list[tuple[Finding, ...]]:
    # A forked process would inherit the engine's locks without its threads.
    with ProcessPoolExecutor(mp_context=get_context("spawn"), initializer=_set_up_worker) as pool:
        return list(pool.map(findings, scenarios))


def _set_up_worker() -> None:
    """Together these save about a fifth of the time."""
    os.environ["SLURM_CPUS_ON_NODE"] = "1"  # DuckDB takes its number of threads from this, and each core has a worker
    gc.freeze()  # so that collections pass over the imported modules


def findings(scenario: Scenario) -> tuple[Finding, ...]:
    with TemporaryDirectory(prefix="twyman-calibration-") as folder:
        try:
            return twyman.analyze(write(scenario, Path(folder))).findings
        except Exception as error:
            error.add_note(f"In {scenario}")
            raise
