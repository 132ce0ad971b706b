"""The error rate of matched pairs whose regions hold many units."""

import numpy as np

from twyman.stats import matched
from twyman.stats.inference import welch_p


def test_the_error_rate_holds_when_regions_have_very_unequal_numbers_of_units():
    rng = np.random.default_rng(9)
    sizes = np.sort(rng.lognormal(5, 1, (4000, 24))).astype(int) + 1
    tallies = np.stack([rng.binomial(sizes, 0.25 * rng.lognormal(0, 0.15, sizes.shape)), sizes], -1).astype(float)
    by_pair = tallies.reshape(-1, 12, 2, 2)
    tossed = np.where(rng.random((4000, 12, 1, 1)) < 0.5, by_pair, by_pair[:, :, ::-1]).transpose(0, 2, 1, 3)
    assert 0.035 < np.mean(welch_p(matched.contrast(tossed)) < 0.05) < 0.065
