"""The coordinates that methods solve in: there the shrunk pooled covariance is the identity."""

from functools import cached_property
from typing import Literal

import numpy as np

from fisherlens.core.data.labels import match_keys
from fisherlens.core.errors import InvalidInput
from fisherlens.core.numerics import linalg
from fisherlens.core.numerics.arrays import Floats, blocks
from fisherlens.core.options.base import ProjectionOptions
from fisherlens.core.training.pooling import choose_pooling
from fisherlens.core.training.shrinkage import choose_shrinkage
from fisherlens.core.training.training import Training
from fisherlens.core.wording import listed


class Whitened:
    """A training set at one shrinkage and one set of priors, in r whitened coordinates."""

    def __init__(self, training: Training, options: ProjectionOptions) -> None:
        self.training = training
        self.coordinates = training.coordinates
        self.priors = _priors(training, options)
        # A weight brings no news, but at a given shrinkage it stands for that many rows exactly.
        summary = training.summary
        self.sizes = summary.counts.astype(float) if options.shrinkage == "auto" else summary.sizes
        given = options.shrinkage
        self.shrinkage = choose_shrinkage(training, self.priors) if given == "auto" else given
        self.ridge = max(self.shrinkage, self._least_ridge())
        shrunk = (1 - self.ridge) * self.coordinates.pooled
        linalg.add_to_diagonal(shrunk, self.ridge)
        factor = np.linalg.cholesky(shrunk)
        self.basis = linalg.inverse_lower(factor).T  # (r, r), in the coordinates
        self._offset = self.priors @ self.coordinates.means
        self.means: Floats = (self.coordinates.means - self._offset) @ self.basis  # (c, r)

    def _least_ridge(self) -> float:
        """The least that makes a singular covariance invertible gives the limit as it nears 0."""
        if self.coordinates.within_rank == len(self.coordinates.pooled):
            return 0.0
        return max(linalg.NEGLIGIBLE, 3e-8 * float(self.coordinates.eigenvalues.min(initial=1)))

    @property
    def unbounded(self) -> bool:
        """Whether some direction parts the classes and has no spread within them."""
        return self.shrinkage == 0 and self.coordinates.within_rank < self.coordinates.rank

    @cached_property
    def between(self) -> Floats:
        """M, with M'M the covariance of the class means, and at most r rows."""
        return linalg.compact(self.means * np.sqrt(self.priors)[:, None])

    @cached_property
    def discriminants(self) -> tuple[Floats, Floats]:
        """Fisher's directions (r, at most c - 1), and the spread of the class means along each."""
        _, spreads, directions = np.linalg.svd(self.between, full_matrices=False)
        found = self.count_spreads(spreads)
        return directions[:found].T, spreads[:found]

    def count_spreads(self, spreads: Floats) -> int:
        """How many singular values of `between` are more than rounding."""
        found = int(np.count_nonzero(spreads > max(1e-7, 1e-12 * spreads[0])))
        return min(found, len(self.means) - 1, self.coordinates.rank)

    @cached_property
    def unpooled(self) -> Floats:
        """(c, r, r), each class's own covariance. Needs `make_training(per_class=True)`."""
        covariances = self.coordinates.covariances(self.basis)
        covariances[self.training.summary.freedom == 0] = np.eye(len(self.basis))
        return covariances

    def choose_pooling(self, given: float | Literal["auto"]) -> float:
        if given != "auto":
            return given
        return choose_pooling(self.unpooled, self.sizes - 1, self._fourth_moments())

    def _fourth_moments(self) -> Floats | None:
        """By class. A wide table has too few rows to tell, and shards have kept only some."""
        if self.training.is_wide or self.training.sampled:
            return None
        rows = self.training.rows
        known = self.training.statistics
        W = self.to_features(np.eye(len(self.basis)))
        powers = np.empty(len(rows.index))
        for block in blocks(len(powers), len(W), at_least=256):
            Z = (self.training.sample.X[rows.index[block]] - known.means[rows.y[block]]) @ W
            powers[block] = np.einsum("nr,nr->n", Z, Z) ** 2
        weighted = powers if rows.weights is None else powers * rows.weights
        return np.bincount(rows.y, weighted) / rows.totals

    def covariances(self, pooling: float) -> Floats:
        """(c, r, r), drawn toward the identity. Refuses a singular one by name."""
        covariances = (1 - pooling) * self.unpooled
        linalg.add_to_diagonal(covariances, pooling)
        if self.unbounded:
            raise InvalidInput(
                "singular_class",
                f"With shrinkage 0 every class ({listed(self.training.sample.classes)}) has a "
                "singular covariance, so the criterion has no optimum. Leave shrinkage at auto, "
                "or set it above 0.",
            )
        if pooling < 1e-6:
            self._refuse_singular(covariances)
        return covariances

    def _refuse_singular(self, covariances: Floats) -> None:
        classes = zip(self.training.sample.classes, covariances, strict=True)
        singular = [label for label, C in classes if linalg.rank(C) < len(C)]
        if singular:
            raise InvalidInput(
                "singular_class",
                f"The covariance of class {listed(singular)} is singular, so the criterion has no "
                "optimum. Leave pooling at auto, or set it above 0.",
            )

    def rows(self, V: Floats | None = None) -> Floats:
        """The rows of `training.rows`, whitened (n, r), or along the (r, k) directions V."""
        basis = self.basis if V is None else self.basis @ V
        Z = self.coordinates.project_rows(self.training.sample.X, self.training.rows.index, basis)
        Z -= self._offset @ basis
        return Z

    def random_directions(self, generator: np.random.Generator, k: int) -> Floats:
        """(r, k). Drawn among the scaled features, so that row order and units play no part."""
        draws = generator.standard_normal((len(self.coordinates.origin), k))
        directions = self.coordinates.from_scaled(draws)
        if self.training.is_wide:  # a span's basis turns with the order of the rows
            directions = self.basis.T @ directions
        directions /= np.linalg.norm(directions, axis=0)
        return directions

    def to_features(self, V: Floats) -> Floats:
        """(r, k) whitened directions as W, (d, k)."""
        return self.coordinates.to_features(self.basis @ V)

    @cached_property
    def center(self) -> Floats:
        """The mean of the class means, by the priors, in the features."""
        rows = self.training.rows
        if not self.training.is_wide:
            origin = self.coordinates.origin
            return origin + self.priors @ (self.training.statistics.means - origin)
        shares = np.zeros(len(self.training.sample.X))
        shares[rows.index] = rows.shares(self.priors)
        return shares @ self.training.sample.X


def _priors(training: Training, options: ProjectionOptions) -> Floats:
    if isinstance(options.priors, dict):
        given = match_keys(options.priors, training.sample.classes)
        shares = np.array([given[label] for label in training.sample.classes])
    elif options.priors == "uniform":
        shares = np.ones(len(training.sample.classes))
    else:
        shares = training.summary.totals
    priors: Floats = shares / shares.sum()
    return priors
