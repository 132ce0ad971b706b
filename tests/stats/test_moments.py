"""However units are split into groups, merging the groups' moments gives the moments of all the units."""

import numpy as np
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays

from twyman.stats.moments import Moments

VARIABLES = 4
units = arrays(float, st.tuples(st.integers(1, 12), st.just(VARIABLES)), elements=st.floats(-100, 100, width=16))
outcomes = st.integers(1, 2)
quick = settings(deadline=None, derandomize=True, max_examples=60, database=None)


def one_group(values, m):
    if not len(values):
        k = values.shape[1]
        return Moments(np.zeros(1), np.zeros((1, k)), np.zeros((1, k, k)), np.zeros((1, m, m, m)))
    return Moments.of(values, m).reshape(1)


def assert_describes(moments, values, m, tolerance=1e-6):
    deviations = values - values.mean(0)
    own = deviations[:, :m]
    assert moments.count.item() == len(values)
    np.testing.assert_allclose(moments.mean[0], values.mean(0), atol=1e-9)
    np.testing.assert_allclose(moments.second[0], np.einsum("ni,nj->ij", deviations, deviations), atol=tolerance)
    np.testing.assert_allclose(moments.third[0], np.einsum("ni,nj,nk->ijk", own, own, own), atol=tolerance)


@quick
@given(st.lists(units, min_size=1, max_size=5), outcomes)
def test_groups_pool_into_the_whole_and_an_empty_one_adds_nothing(groups, m):
    parts = [one_group(each, m) for each in (*groups, np.zeros((0, VARIABLES)))]
    assert_describes(Moments.concatenate(parts, 0).pool(0), np.concatenate(groups), m)


@quick
@given(st.lists(units, min_size=4, max_size=4), outcomes)
def test_pooling_in_steps_is_pooling_at_once(groups, m):
    grid = Moments.concatenate([one_group(each, m) for each in groups], 0).reshape(2, 2)
    for pooled in (grid.pool(0, 1), grid.pool(0).pool(1), grid.pool(1).pool(0)):
        assert_describes(pooled.reshape(1), np.concatenate(groups), m)


@quick
@given(units, st.integers(0, 12), outcomes, st.integers(2, VARIABLES))
def test_units_without_rows_merge_in_as_zeros(values, with_rows, m, sparse):
    dense = values.copy()
    dense[with_rows:, :sparse] = 0
    assert_describes(one_group(dense[:with_rows], m).among(one_group(dense[:, sparse:], 0)), dense, m)


@quick
@given(units, outcomes, st.floats(-100, 100))
def test_moments_measured_from_any_centre_are_the_same(values, m, centre):
    own = values[:, :m] - centre
    shifted = one_group(np.column_stack([own, values[:, m:]]), m)
    cubes = np.einsum("ni,nj,nk->ijk", own, own, own)[None]
    restored = Moments.from_shifted(shifted.count, np.full(m, centre), shifted.mean, shifted.second, cubes)
    assert_describes(restored, values, m)


def test_pooling_keeps_the_digits_of_large_values():
    parts = [one_group(np.array([[1e9 + step]]), 1) for step in (1, 2, 6)]
    pooled = Moments.concatenate(parts, 0).pool(0)
    assert (pooled.second.item(), pooled.third.item()) == (14, 18)
