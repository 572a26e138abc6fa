"""What `min-error` minimises: a loss of the projected Gaussians, and a penalty on the view."""

import numpy as np

from fisherlens.core.methods.min_error.bayes_error import Draws, error_on_a_line
from fisherlens.core.methods.min_error.overfitting import Overfitting
from fisherlens.core.methods.min_error.posterior import (
    Slopes,
    log_loss,
    miss,
    posterior_loss,
    soft_miss,
)
from fisherlens.core.methods.min_error.spread import Spread
from fisherlens.core.model.gaussians import Gaussians
from fisherlens.core.numerics.arrays import Floats, Integers
from fisherlens.core.training.whitening import Whitened

_LOSSES = {"blend": soft_miss, "bayes-error": miss, "log-posterior": log_loss}


def share_of_draws(objective: str, pooling: float) -> float:
    """How much of the loss is that of draws from the Gaussians. The rest is that of the rows.

    In the blend, the less the rows can tell of a class's shape, the less they are trusted.
    """
    return {"blend": pooling, "bayes-error": 1.0, "log-posterior": 0.0}[objective]


def draws_per_class(objective: str, n_classes: int) -> int:
    """The error is rougher than the blend's loss, and has no rows to steady it."""
    return min(max(2048 // n_classes, 4), 64) * (8 if objective == "bayes-error" else 1)


class MinError:
    """Called with whitened (r, k) directions V, it gives the value and its gradient."""

    def __init__(
        self,
        whitened: Whitened,
        spread: Spread,
        overfitting: Overfitting,
        k: int,
        objective: str,
        pooling: float | Floats,
    ) -> None:
        """`pooling` is one for all classes, or one for each."""
        self.priors = whitened.priors
        self.means = whitened.means
        self.spread = spread
        self.overfitting = overfitting
        self.objective = objective
        self.pooling = float(np.mean(pooling))
        # Each class's own part in its covariance. A class of one row has none.
        self.own = np.where(whitened.training.summary.sizes > 1, 1 - pooling, 0.0)[:, None, None]
        self.drawn = share_of_draws(objective, self.pooling)
        self.draws = Draws(self.priors, k, draws_per_class(objective, len(self.priors)))
        self.labels, self.weights = self._label_points()

    def __call__(self, V: Floats) -> tuple[float, Floats]:
        spread = self.spread
        noise = self.overfitting.noise
        along = spread.along(V)
        lengths = self.overfitting.metric @ V
        pooled = V.T @ V
        covariances = (pooled + noise * V.T @ lengths)[None]
        if self.pooling < 1:
            covariances = covariances + self.own * (spread.covariances(along) - pooled)
        classes = Gaussians(self.priors, self.means @ V, covariances)
        value, by_along, by_means, by_covariances = self._loss(classes, along)

        penalty, gradient = self.overfitting.penalty(V, lengths)
        gradient += self.means.T @ by_means + 2 * (V + noise * lengths) @ by_covariances.sum(axis=0)
        if self.pooling < 1:
            by_own = self.own * by_covariances
            gradient -= 2 * V @ by_own.sum(axis=0)
            by_along += spread.follow(along, by_own)
        return value + penalty, gradient + (by_along @ spread.residuals).T

    def _loss(self, classes: Gaussians, along: Floats) -> Slopes:
        """Its derivative by `points` is that by the projected residuals."""
        if self.objective == "bayes-error" and len(along) == 1:
            return error_on_a_line(classes)._replace(points=np.zeros_like(along))
        rows = self.spread.rows
        points = []
        if self.drawn < 1:
            points.append(along + np.repeat(classes.means.T, rows.counts, axis=1))
        if self.drawn > 0:
            points.append(self.draws.place(classes))
        value, by_points, by_means, by_covariances = posterior_loss(
            classes, np.hstack(points), self.labels, self.weights, _LOSSES[self.objective]
        )
        by_along = np.zeros_like(along)
        if self.drawn < 1:
            by_along = by_points[:, : len(rows.y)]
            by_points = by_points[:, len(rows.y) :]
            by_means += np.add.reduceat(by_along, rows.starts, axis=1).T
        if self.drawn > 0:
            by_centres, by_shapes = self.draws.follow(classes, by_points)
            by_means += by_centres
            by_covariances += by_shapes
        return Slopes(value, by_along, by_means, by_covariances)

    def _label_points(self) -> tuple[Integers | None, Floats]:
        """The rows come first, then the draws."""
        if self.objective == "bayes-error":
            return None, self.draws.weights
        rows = self.spread.rows
        labels = []
        weights = []
        if self.drawn < 1:
            labels.append(rows.y)
            weights.append((1 - self.drawn) * rows.shares(self.priors))
        if self.drawn > 0:
            labels.append(self.draws.labels)
            weights.append(self.drawn * self.draws.weights)
        return np.concatenate(labels), np.concatenate(weights)
