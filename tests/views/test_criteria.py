"""The objectives of min-error, against finite differences, quadrature and simulation."""

from itertools import pairwise

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.integrate import quad
from scipy.stats import multivariate_normal, norm

import fisherlens
from fisherlens.core.data.sample import Sample
from fisherlens.core.methods.min_error.bayes_error import bayes_error, error_on_a_line
from fisherlens.core.methods.min_error.criterion import MinError
from fisherlens.core.methods.min_error.overfitting import Overfitting
from fisherlens.core.methods.min_error.spread import Spread
from fisherlens.core.model.gaussians import Gaussians
from fisherlens.core.options.min_error import MinErrorOptions
from fisherlens.core.training.training import make_training
from fisherlens.core.training.whitening import Whitened
from tests.core.made import iris, numerical_gradient, table
from tests.data import load

OBJECTIVES = ["blend", "bayes-error", "log-posterior"]


def whiten(X, y, weights=None, **options):
    names = (tuple(map(str, range(count))) for count in (y.max() + 1, X.shape[1]))
    training = make_training(Sample(X, y, *names, weights), per_class=True)
    return Whitened(training, MinErrorOptions(**options))


def criterion(whitened, k, objective, pooling=0.3, penalty=1.0, spread=None):
    spread = spread or Spread.of_rows(whitened, whitened.training.rows)
    overfitting = Overfitting.of(whitened).times(penalty)
    return MinError(whitened, spread, overfitting, k, objective, pooling)


def directions(seed, r, k):
    return np.random.default_rng(seed).normal(size=(r, k)) / np.sqrt(r)


def signatures(model):
    fields = [(each.prior, each.mean, each.covariance) for each in model.result.signatures]
    return Gaussians(*map(np.array, zip(*fields, strict=True)))


def by_quadrature(classes):
    means, deviations = classes.means.ravel(), np.sqrt(classes.covariances.ravel())

    def losers(y):
        densities = classes.priors * np.exp(-0.5 * ((y - means) / deviations) ** 2) / deviations
        return (densities.sum() - densities.max()) / np.sqrt(2 * np.pi)

    edges = np.unique(means + deviations * np.linspace(-9, 9, 19)[:, None])
    return sum(
        quad(losers, *ends, epsabs=1e-13, epsrel=0, limit=200)[0] for ends in pairwise(edges)
    )


def by_simulation(classes, n):
    generator = np.random.default_rng(0)
    laws = list(map(multivariate_normal, classes.means, classes.covariances, strict=True))
    error = 0.0
    for i, (prior, law) in enumerate(zip(classes.priors, laws, strict=True)):
        Y = law.rvs(int(n * prior), random_state=generator)
        scores = np.column_stack([other.logpdf(Y) for other in laws]) + np.log(classes.priors)
        error += prior * np.mean(scores.argmax(axis=1) != i)
    return error


@pytest.mark.parametrize("objective", OBJECTIVES)
@pytest.mark.parametrize("k", [1, 2, 4])
@pytest.mark.parametrize("pooling", [0.3, 1.0])
@pytest.mark.parametrize(("sizes", "d"), [((30, 1, 50, 20), 6), ((5, 4, 6), 40)], ids=str)
def test_the_gradient_is_the_derivative(objective, k, pooling, sizes, d):
    X, y = table(k, sizes, d, apart=0.3)
    weights = np.where(np.bincount(y)[y] > 1, np.random.default_rng(k).uniform(0.5, 3, len(y)), 1)
    whitened = whiten(X, y, weights, shrinkage=0.2, priors="uniform")
    loss, V = criterion(whitened, k, objective, pooling), directions(k, len(whitened.basis), k)
    expected = numerical_gradient(lambda point: loss(point)[0], V, step=1e-7)
    assert abs(expected).max() > 1e-3
    assert_allclose(loss(V)[1], expected, atol=1e-6 * abs(expected).max() + 1e-8)


@pytest.mark.parametrize("seed", range(3))
def test_on_a_line_the_gradient_is_the_integral_of_the_papers_differential(seed):
    whitened = whiten(*table(seed, apart=0.5), shrinkage=0)
    v = directions(seed, 6, 1)
    grid, step = np.linspace(-15, 15, 300_001, retstep=True)
    spreads = whitened.unpooled @ v[:, 0]  # C_i W
    precisions, centres = 1 / (spreads @ v), whitened.means @ v
    densities = whitened.priors[:, None] * norm.pdf(grid, centres, precisions**-0.5)
    densities[densities.argmax(axis=0), np.arange(len(grid))] = 0
    u = precisions * (grid - centres)
    by_means, by_spreads = ((densities * f).sum(axis=1) * step for f in (u, u * u - precisions))
    gradient = criterion(whitened, 1, "bayes-error", pooling=0.0, penalty=0)(v)[1]
    assert_allclose(gradient[:, 0], by_means @ whitened.means + by_spreads @ spreads, atol=2e-4)


@pytest.mark.parametrize("objective", OBJECTIVES)
@pytest.mark.parametrize("seed", range(5))
def test_the_value_does_not_depend_on_the_basis(objective, seed):
    loss, V = criterion(whiten(*table(seed)), 3, objective), directions(seed, 6, 3)
    mixing = directions(seed + 9, 3, 3) + 2 * np.eye(3)
    # The draws follow a triangular change exactly, and any other to within their own error.
    assert loss(V @ np.triu(abs(mixing)))[0] == pytest.approx(loss(V)[0], abs=1e-10)
    slack = 1e-10 if objective == "log-posterior" else 0.015
    assert loss(V @ mixing)[0] == pytest.approx(loss(V)[0], abs=slack)


@pytest.mark.parametrize("objective", OBJECTIVES)
@pytest.mark.parametrize("seed", range(3))
def test_unregularised_values_survive_any_affine_map_of_the_features(objective, seed):
    X, y = table(seed)
    W, mixing = directions(seed, 6, 2), directions(seed + 9, 6, 6) + np.eye(6)
    values = []
    for rows, view in [(X, W), (X @ mixing + 5, np.linalg.solve(mixing, W))]:
        whitened = whiten(rows, y, shrinkage=0)
        V = np.linalg.solve(whitened.to_features(np.eye(6)), view)
        values.append(criterion(whitened, 2, objective, penalty=0)(V)[0])
    assert values[0] == pytest.approx(values[1], abs=1e-9)


def test_class_statistics_stand_in_exactly_for_the_rows():
    whitened, V = whiten(*table(sizes=(40, 4, 1, 60))), directions(0, 6, 2)
    from_rows = criterion(whitened, 2, "bayes-error")(V)
    from_statistics = criterion(whitened, 2, "bayes-error", spread=Spread.of_statistics(whitened))(
        V
    )
    assert from_statistics[0] == pytest.approx(from_rows[0], abs=1e-12)
    assert_allclose(from_statistics[1], from_rows[1], atol=1e-10)


def test_log_posterior_is_the_log_loss_of_the_model():
    X, y = table()
    model = fisherlens.fit(
        X, y, "min-error", objective="log-posterior", penalty=0, pooling=0.1, cv=0
    )
    own = model.predict_proba(X)[np.arange(len(y)), y]
    assert model.result.loss == pytest.approx(-np.log(own).mean(), abs=1e-9)


@pytest.mark.parametrize("seed", range(8))
def test_the_error_on_a_line_agrees_with_quadrature(seed):
    generator, c = np.random.default_rng(seed), 2 + seed
    variances = np.exp(generator.normal(size=(c, 1, 1)) * (seed % 3))
    classes = Gaussians(generator.dirichlet(np.ones(c)), generator.normal(size=(c, 1)), variances)
    assert error_on_a_line(classes).value == pytest.approx(by_quadrature(classes), abs=1e-9)


@pytest.mark.parametrize(
    ("means", "expected"),
    [([0, 0], 0.5), ([0, 0, 0, 0], 0.75), ([0, 2], norm.cdf(-1)), ([0, 40], norm.cdf(-20))],
)
def test_known_errors_on_a_line_keep_their_digits(means, expected):
    c = len(means)
    classes = Gaussians(np.full(c, 1 / c), np.array(means, float)[:, None], np.ones((c, 1, 1)))
    assert bayes_error(classes) == pytest.approx(expected, rel=1e-10, abs=0)


@pytest.mark.parametrize("objective", OBJECTIVES)
@pytest.mark.parametrize("make", [iris, table, lambda: load("vowel-train")])
def test_reported_j_for_one_component_agrees_with_quadrature(objective, make):
    model = fisherlens.fit(*make(), "min-error", n_components=1, objective=objective)
    assert pytest.approx(by_quadrature(signatures(model)), abs=1e-8) == model.result.J


@pytest.mark.parametrize("k", [2, 3])
@pytest.mark.parametrize(
    "make", [lambda: table(1, (600, 40, 90, 30), apart=0.5), lambda: load("satimage-train")]
)
def test_reported_j_agrees_with_a_million_draws(k, make):
    model = fisherlens.fit(*make(), "min-error", n_components=k)
    assert pytest.approx(by_simulation(signatures(model), 10**6), abs=0.003) == model.result.J
