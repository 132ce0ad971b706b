"""Comparing the arms on how well two logs of the same events agree."""

import numpy as np

from twyman.stats.inference import FEWEST_ACTIVE_UNITS, Comparison, Obstacle
from twyman.stats.moments import Array

_CERTAIN = 30.0


def disagreement_z(comparison: Comparison) -> Array:
    """For each treatment in total; NaN where the guards fail.

    Logs can agree exactly in one arm and be exactly double, or empty, in another. That has no variance, and no doubt.
    """
    found, obstacle = comparison.adjusted, comparison.obstacle()
    is_exact = (obstacle == Obstacle.NO_VARIANCE) & (comparison.active >= FEWEST_ACTIVE_UNITS)
    exact = np.where(np.isclose(found.control, found.treatment), 0, _CERTAIN * np.sign(found.difference))
    return np.select([obstacle == Obstacle.NONE, is_exact], [comparison.z, exact], np.nan)[0, :, 0]
