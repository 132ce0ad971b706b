"""A linear model of the cells' means, with an offset for each block or phase."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from twyman.stats.means import Means
from twyman.stats.moments import Array, divide

_RESOLUTION = 1e-12  # a spread this small beside the means is left over from rounding


@dataclass(frozen=True)
class Observed:
    """One metric in groups, each of which is a cell within a block or a phase."""

    cell: Array
    block: Array  # numbered from zero, with none skipped
    count: Array
    mean: Array
    covariance: Array | None = None  # of the means. None for runs, which are too few to have their own
    within: float = 0.0  # for runs: the sum of squares about their groups' means
    rates: Array | None = None  # for a rate: the means before any adjustment
    freedom: Array | None = None  # of each mean's variance. Without it, one less than its count

    @classmethod
    def of(cls, means: Means, cells: Sequence[int], rates: Array | None = None) -> "Observed":
        """These cells of one metric's totals, in each phase where they have an error."""
        count, mean, variance = (each[0, :, :, 0] for each in (means.units, means.mean, means.variance))
        phase, cell = np.nonzero(np.isfinite(mean + variance) & np.isin(np.arange(count.shape[1]), cells))
        loading = means.loading[0, phase, cell, 0]
        covariance = np.diag(variance[phase, cell]) + loading @ loading.T * (phase[:, None] == phase)
        block, plain = np.unique(phase, return_inverse=True)[1], None if rates is None else rates[0, phase, cell, 0]
        freedom = means.freedom[0, phase, cell, 0]
        return cls(cell, block, count[phase, cell], mean[phase, cell], covariance, rates=plain, freedom=freedom)

    @property
    def offsets(self) -> Array:
        """[group, block]: the first block's level, and each other's difference from it."""
        columns = np.eye(self.block.max() + 1)[self.block]
        columns[:, 0] = 1
        return columns

    @property
    def replicates(self) -> float:
        return float(self.count.sum() - len(self.count))


@dataclass(frozen=True)
class Model:
    """Its coefficients are those of the offsets, then those of the columns that it was given.

    Groups are weighted by their sizes. Weights from their variances would follow the noise, and bias a rate.
    """

    observed: Observed
    matrix: Array  # [group, coefficient]
    solver: Array  # [coefficient, group]

    @classmethod
    def of(cls, observed: Observed, columns: Array) -> "Model":
        """`columns` runs over [cell, column], and must be independent of each other and of the offsets."""
        matrix, root = np.hstack([observed.offsets, columns[observed.cell]]), np.sqrt(observed.count)
        return cls(observed, matrix, np.linalg.pinv(matrix * root[:, None]) * root)

    @property
    def spare(self) -> float:
        """The degrees of freedom that runs have left for the error."""
        return float(self.observed.count.sum() - len(self.solver))

    @property
    def coefficients(self) -> Array:
        # Fitting the differences keeps the digits of small effects on a large mean.
        level = self.observed.mean[0]
        found: Array = self.solver @ (self.observed.mean - level)
        found[np.abs(found) < _RESOLUTION * np.abs(self.observed.mean - level).max()] = 0
        found[0] += level
        return found

    @property
    def residuals(self) -> Array:
        left: Array = self.observed.mean - self.matrix @ self.coefficients
        return np.where(np.abs(left) > _RESOLUTION * np.abs(self.observed.mean).max(), left, 0)

    @property
    def unscaled(self) -> Array:
        """The coefficients' covariance if one run has a variance of one."""
        product: Array = self.solver / self.observed.count @ self.solver.T
        return product

    def fit(self, variance: float | None = None) -> "Fit":
        """Runs take their `variance` from the residuals unless it is given."""
        observed = self.observed
        if observed.covariance is not None:
            return Fit(self, self.coefficients, self.solver @ observed.covariance @ self.solver.T)
        if variance is None:
            variance = (observed.within + observed.count @ self.residuals**2) / self.spare if self.spare else 0.0
        return Fit(self, self.coefficients, variance * self.unscaled)

    def at(self, columns: Array) -> Array:
        """The weights on the coefficients that predict these rows, on average over the blocks."""
        usual = np.average(self.observed.offsets, axis=0, weights=self.observed.count)
        return np.hstack([np.tile(usual, (len(columns), 1)), columns])


@dataclass(frozen=True)
class Fit:
    """Its methods take `weights` over [contrast, coefficient]."""

    model: Model
    coefficients: Array
    covariance: Array

    def se(self, weights: Array) -> Array:
        return np.asarray(np.sqrt(np.maximum((weights @ self.covariance * weights).sum(-1), 0)))

    def freedom(self, weights: Array) -> Array:
        """Welch and Satterthwaite's, where each group has its own variance."""
        observed = self.model.observed
        if observed.covariance is None:
            return np.full(len(weights), self.model.spare)
        parts = (weights @ self.model.solver) ** 2 * np.diag(observed.covariance)
        own = observed.count - 1 if observed.freedom is None else observed.freedom
        return divide(parts.sum(1) ** 2, (parts**2 / own).sum(1), np.nan)

    def chi_square(self, weights: Array) -> float:
        """Wald's statistic for all these contrasts being zero."""
        return wald(weights @ self.coefficients, weights @ self.covariance @ weights.T)


def wald(estimates: Array, covariance: Array) -> float:
    return float(estimates @ np.linalg.pinv(covariance, rtol=1e-10, hermitian=True) @ estimates)


def separable(observed: Observed, candidates: Sequence[Array]) -> list[bool]:
    """Whether each set of columns, over [cell, column], can be told from the blocks and the earlier ones that can."""
    basis, found = np.linalg.qr(observed.offsets).Q, []
    for columns in candidates:
        own = columns[observed.cell]
        directions, sizes, _ = np.linalg.svd(own - basis @ (basis.T @ own), full_matrices=False)
        found.append(int((sizes > 1e-7).sum()) == own.shape[1])
        basis = np.hstack([basis, directions]) if found[-1] else basis
    return found
