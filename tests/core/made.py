"""Generated tables, and the textbook formulas that the core is checked against."""

from itertools import combinations

import numpy as np
from sklearn.datasets import load_iris

from fisherlens.core.methods.registry import OPTIONS
from fisherlens.core.progress import Observer

SUPERVISED = [name for name, options in OPTIONS.items() if not options.needs_source]
FISHER = ["gradient-lda", "lda"]
SEE_COVARIANCES = ["divergence", "min-error", "auto"]


def iris():
    return load_iris(return_X_y=True)


def table(seed=0, sizes=(40, 50, 60), d=6, apart=1.0):
    """Shuffled Gaussian classes, each with a covariance of its own."""
    generator = np.random.default_rng(seed)
    mixing = np.eye(d) + generator.normal(size=(d, d)) / np.sqrt(d) / 2
    X = np.vstack(
        [
            generator.normal(size=(n, d)) * generator.uniform(0.5, 2, d) @ mixing
            + apart * generator.normal(size=d)
            for n in sizes
        ]
    )
    order = generator.permutation(len(X))
    return X[order], np.repeat(np.arange(len(sizes)), sizes)[order]


def wide(seed=0):
    return table(seed, sizes=(9, 10, 12), d=70)


def noise(seed, sizes, d):
    y = np.repeat(np.arange(len(sizes)), sizes)
    return np.random.default_rng(seed).normal(size=(len(y), d)), y


def moments(X, y, shrinkage=0.0):
    """Class means, class covariances and the shrunk pooled covariance."""
    parts = [X[y == label] for label in np.unique(y)]
    covariances = np.array([np.atleast_2d(np.cov(part.T)) for part in parts])
    P = np.average(covariances, axis=0, weights=[len(part) - 1 for part in parts])
    shrunk = (1 - shrinkage) * P + shrinkage * np.diag(np.diag(P))
    return np.array([part.mean(axis=0) for part in parts]), covariances, shrunk


def scatters(X, y, shrinkage=0.0):
    """Sb and Sw."""
    means, _, P = moments(X, y, shrinkage)
    gaps = means - X.mean(axis=0)
    return gaps.T * np.unique(y, return_counts=True)[1] @ gaps, (len(X) - len(means)) * P


def pair_divergence(mean, covariance, other_mean, other_covariance):
    one, other, gap = np.linalg.inv(covariance), np.linalg.inv(other_covariance), mean - other_mean
    return (
        np.trace((covariance - other_covariance) @ (other - one)) + gap @ (one + other) @ gap
    ) / 2


def divergence(means, covariances, W):
    classes = zip(means @ W, W.T @ covariances @ W, strict=True)
    return sum(pair_divergence(*one, *other) for one, other in combinations(classes, 2))


def numerical_gradient(function, point, step=1e-6):
    moves = step * np.eye(point.size).reshape(-1, *point.shape)
    differences = [function(point + move) - function(point - move) for move in moves]
    return np.reshape(differences, point.shape) / (2 * step)


class Recorder(Observer):
    def __init__(self):
        self.points, self.phases = [], []

    def step(self, iteration, J, *, start=0, log_J=None):
        self.points.append({"iteration": iteration, "J": J, "start": start, "log_J": log_J})

    def phase(self, name):
        self.phases.append(name)

    def curve(self, name, start=0):
        return np.array([point[name] for point in self.points if point["start"] == start])


def amounts(n=150, d=14, seed=0, apart=0.6):
    """Log-normal, in three classes."""
    rng = np.random.default_rng(seed)
    y = np.arange(n) % 3
    centres = apart * np.random.default_rng(9).normal(size=(3, d))
    return np.exp(1.5 * (rng.normal(size=(n, d)) + centres[y])), y
