"""Adjusted p-values for a family of tests."""

import numpy as np

from twyman.stats.moments import Array


def bonferroni(p: Array) -> Array:
    adjusted: Array = np.minimum(p * len(p), 1)
    return adjusted


def holm(p: Array) -> Array:
    order = np.argsort(p)
    return _unsorted(np.maximum.accumulate(p[order] * np.arange(len(p), 0, -1)), order)


def benjamini_hochberg(p: Array) -> Array:
    order = np.argsort(-p)
    return _unsorted(np.minimum.accumulate(p[order] * len(p) / np.arange(len(p), 0, -1)), order)


def _unsorted(adjusted: Array, order: Array) -> Array:
    restored = np.empty(len(order))
    restored[order] = np.minimum(adjusted, 1)
    return restored
