"""Adjusted p-values, against R's p.adjust."""

import numpy as np
import pytest

from twyman.stats import multiplicity

FAMILIES = [
    {
        "p": [0.01, 0.04, 0.03, 0.005],
        "holm": [0.03, 0.06, 0.06, 0.02],
        "bonferroni": [0.04, 0.16, 0.12, 0.02],
        "benjamini_hochberg": [0.02, 0.04, 0.04, 0.02],
    },
    {
        "p": [0.001, 0.008, 0.039, 0.041, 0.042, 0.06, 0.074, 0.205, 0.212, 0.216],
        "holm": [0.01, 0.072, 0.312, 0.312, 0.312, 0.312, 0.312, 0.615, 0.615, 0.615],
        "bonferroni": [0.01, 0.08, 0.39, 0.41, 0.42, 0.6, 0.74, 1, 1, 1],
        "benjamini_hochberg": [0.01, 0.04, 0.084, 0.084, 0.084, 0.1, 0.105714285714286, 0.216, 0.216, 0.216],
    },
    {
        "p": [0.02, 0.02, 0.9, 0.5, 0.0001],
        "holm": [0.08, 0.08, 1, 1, 0.0005],
        "bonferroni": [0.1, 0.1, 1, 1, 0.0005],
        "benjamini_hochberg": [0.0333333333333333, 0.0333333333333333, 0.9, 0.625, 0.0005],
    },
    {"p": [], "holm": [], "bonferroni": [], "benjamini_hochberg": []},
]


@pytest.mark.parametrize("method", ["holm", "bonferroni", "benjamini_hochberg"])
@pytest.mark.parametrize("family", FAMILIES)
def test_adjusted_values_keep_the_order_given(family, method):
    assert list(getattr(multiplicity, method)(np.array(family["p"]))) == pytest.approx(family[method], abs=1e-12)
