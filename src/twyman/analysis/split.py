"""The test for a sample ratio mismatch, on counts alone."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from twyman.analysis.planning.options import Weights, shares, whole
from twyman.errors import InputError
from twyman.stats import srm
from twyman.stats.srm import ONE_LOOK_LEVEL, SEQUENTIAL_LEVEL
from twyman.wording import counted


@dataclass(frozen=True)
class Split:
    p_value: float  # the chi-square test's or, with too few units for that, the sequential one's
    chi_square_p: float | None
    sequential_p: float
    mismatch: bool
    conclusion: str
    counts: Sequence[int]
    expected: Sequence[float]


def judge(given: Sequence[object], weights: Weights | None) -> Split:
    if len(given) < 2:
        raise InputError("Give the units of each variant, with spaces between, as in `twyman srm 5012 4988`.")
    counts = [whole("COUNT", each, least=0) for each in given]
    planned = (1.0,) * len(counts) if weights is None else shares(weights)
    if len(planned) != len(counts):
        found = f"{counted(len(planned), 'weight')} for {counted(len(counts), 'count')}"
        raise InputError(f"--weights: there are {found}. Give one for each count, in the same order.")
    if not any(counts):
        raise InputError("Every count is zero, so there is no split to test. Give the units of each variant.")
    arrays = np.array([counts], dtype=float), np.array([planned])
    once, sequential = srm.chi_square_p(*arrays), float(srm.sequential_p(*arrays))
    at_end, running = once is not None and once <= ONE_LOOK_LEVEL, sequential <= SEQUENTIAL_LEVEL
    conclusion = _conclusion(at_end=at_end, running=running, is_small=once is None)
    expected = srm.expected_counts(*arrays)[0].tolist()
    return Split(
        sequential if once is None else once, once, sequential, at_end or running, conclusion, counts, expected
    )


def _conclusion(*, at_end: bool, running: bool, is_small: bool) -> str:
    cure = (
        "Units were probably lost or added in one arm, so do not trust the results. Check that --weights states the "
        "split that really ran. If so, look for a step that treats the arms differently."
    )
    if running:
        return f"The split does not match the plan. {cure}"
    if at_end:
        return (
            f"The split does not match the plan, if these are the final counts. {cure} If the test is still running "
            "and you look often, this may yet be chance: the sequential test has not fired."
        )
    few = " There are too few units to reveal any but a gross mismatch." if is_small else ""
    return f"The split is consistent with the plan.{few}"
