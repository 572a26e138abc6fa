"""Generated scenes, and small measures that these tests share."""

from itertools import pairwise

import numpy as np

from fisherlens.core.progress import Observer

MEANS = np.array([[0, 0, 0, 0], [4, 1, 0, 1], [1, 4, 2, 0], [0, 1, 5, 3]]) + 20.0
SHAPES = np.eye(4) + 0.3 * np.random.default_rng(7).normal(size=(4, 4, 4))
GAINS, OFFSETS = np.array([0.8, 0.85, 0.9, 0.75]), np.array([25.0, 18, 10, 6])
EVERYTHING = "priors,means,covariances"
PLAIN = {"shrinkage": 0, "pooling": 0}


def draw(n, seed, shares=None):
    generator = np.random.default_rng(seed)
    y = generator.choice(4, n, p=shares)
    return MEANS[y] + np.einsum("nij,nj->ni", SHAPES[y], generator.normal(size=(n, 4))), y


def hazy(X):
    return X * GAINS + OFFSETS


def few_labels(y, per_class, seed=0):
    generator, labels = np.random.default_rng(seed), np.full(len(y), None)
    for label in np.unique(y).tolist():
        labels[generator.choice(np.flatnonzero(y == label), per_class, replace=False)] = label
    return labels


def error(model, X, y):
    """Every row gets its likeliest class, however far it lies."""
    return np.mean(model.predict(X, reject=0) != y)


def signatures(model):
    """Priors, means and covariances, as the result gives them."""
    listed = model.result.signatures
    return [
        np.array([getattr(s, part) for s in listed]) for part in ("prior", "mean", "covariance")
    ]


class Curve(Observer):
    def __init__(self):
        self.iterations, self.values, self.phases = [], [], []

    def step(self, iteration, J, *, start=0, log_J=None):
        self.iterations.append(iteration)
        self.values.append(J)

    def phase(self, name):
        self.phases.append(name)

    def never_falls(self):
        return all(later >= earlier for earlier, later in pairwise(self.values))
