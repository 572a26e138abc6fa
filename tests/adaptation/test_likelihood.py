"""The estimates are the maxima that they claim to be."""

import numpy as np
import pytest
from scipy.stats import multivariate_normal
from sklearn.mixture import GaussianMixture

import fisherlens
from tests.adaptation.scenes import (
    EVERYTHING,
    PLAIN,
    Curve,
    draw,
    few_labels,
    hazy,
    signatures,
)

SHARES = [0.4, 0.3, 0.2, 0.1]


def posteriors(Y, priors, means, covariances, labels=None):
    """And the mean log-likelihood."""
    pairs = zip(means, covariances, strict=True)
    joint = priors * np.column_stack([multivariate_normal(*pair).pdf(Y) for pair in pairs])
    if labels is not None:
        joint *= [[label in (None, i) for i in range(len(priors))] for label in labels]
    return joint / joint.sum(axis=1, keepdims=True), np.log(joint.sum(axis=1)).mean()


@pytest.mark.parametrize("labelled", [False, True])
@pytest.mark.parametrize(
    "estimate", ["priors", "means", "covariances", "priors,means", "means,covariances", EVERYTHING]
)
def test_mlse_solves_the_likelihood_equations_and_leaves_the_rest(source, estimate, labelled):
    X, y = draw(1000, 1, SHARES)
    X, labels = 1.02 * X, few_labels(y, 10) if labelled else None
    model = fisherlens.fit(X, labels, "mlse", source=source, estimate=estimate, cv=0, **PLAIN)
    Y, (priors, means, covariances) = model.transform(X), signatures(model)
    R, J = posteriors(Y, priors, means, covariances, labels)
    gaps = Y - means[:, None]
    solved = {
        "priors": (priors, R.mean(axis=0), source.gaussians.priors),
        "means": (means, R.T @ Y / R.sum(axis=0)[:, None], source.gaussians.means),
        "covariances": (
            covariances,
            np.einsum("nc,cni,cnj->cij", R / R.sum(axis=0), gaps, gaps),
            source.class_covariances,
        ),
    }
    for part, (found, if_free, if_fixed) in solved.items():
        np.testing.assert_allclose(found, if_free if part in estimate else if_fixed, atol=1e-4)
    assert pytest.approx(J, abs=1e-10) == model.result.J
    assert model.result.converged
    assert model.result.gradient_norm < 1e-5


@pytest.mark.parametrize("form", ["shift", "diagonal", "full"])
def test_mlest_solves_the_likelihood_equations(source, form):
    X = hazy(draw(1000, 2, SHARES)[0])
    model = fisherlens.fit(X, None, "mlest", source=source, form=form, **PLAIN)
    A, b, priors = np.array(model.result.A), np.array(model.result.b), model.gaussians.priors
    if form == "diagonal":
        rows, means, covariances = X, source.original.means, source.original.covariances
    else:
        rows, means = source.transform(X), source.gaussians.means
        covariances = source.class_covariances
        np.testing.assert_allclose(signatures(model)[1], means @ A.T + b, atol=1e-9)
        np.testing.assert_allclose(signatures(model)[2], A @ covariances @ A.T, atol=1e-9)
    Z = np.linalg.solve(A, (rows - b).T).T
    R, _ = posteriors(Z, priors, means, covariances)
    forces = np.einsum("nc,cij,cnj->ni", R, np.linalg.inv(covariances), Z - means[:, None])
    np.testing.assert_allclose(forces.mean(axis=0), 0, atol=1e-5)
    np.testing.assert_allclose(R.mean(axis=0), priors, atol=1e-5)
    free = {"shift": 0, "diagonal": np.eye(len(A)), "full": 1}[form]
    np.testing.assert_allclose(free * ((rows - b).T @ forces / len(X) - A), 0, atol=1e-4)
    assert model.result.gradient_norm < 1e-5


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
@pytest.mark.parametrize("iterations", [1, 20])
@pytest.mark.parametrize("extra_features", [0, 10])
def test_mlse_with_everything_free_is_a_gaussian_mixture(iterations, extra_features):
    def widened(X):
        return np.hstack([X, np.random.default_rng(len(X)).normal(size=(len(X), extra_features))])

    (X, y), k = draw(3000, 0), 4 + extra_features
    source = fisherlens.fit(widened(X), y, "divergence", n_components=k, restarts=1, **PLAIN)
    X = widened(1.03 * draw(1500, 3, SHARES)[0])
    model = fisherlens.fit(
        X, None, "mlse", source=source, estimate=EVERYTHING, max_iter=iterations, tol=0, **PLAIN
    )
    priors, means, covariances = signatures(source)
    peer = GaussianMixture(
        4,
        max_iter=iterations,
        tol=0,
        reg_covar=0,
        weights_init=priors,
        means_init=means,
        precisions_init=np.linalg.inv(covariances),
    ).fit(source.transform(X))
    theirs = (peer.weights_, peer.means_, peer.covariances_)
    for ours, expected in zip(signatures(model), theirs, strict=True):
        np.testing.assert_allclose(ours, expected, atol=1e-8)
    assert model.result.iterations == iterations


CHOICES = [{"method": "mlse", "estimate": free} for free in ("auto", "covariances", EVERYTHING)]
CHOICES += [{"method": "mlest", "form": form} for form in ("shift", "diagonal", "full")]


@pytest.mark.parametrize("labelled", [False, True])
@pytest.mark.parametrize("shrinkage", ["auto", 0, 0.3])
@pytest.mark.parametrize("choice", CHOICES, ids=str)
def test_streamed_objective_climbs_to_a_stationary_point(source, choice, shrinkage, labelled):
    (X, y), curve = draw(300, 4, SHARES), Curve()
    labels = few_labels(y, 3) if labelled else None
    options = {"shrinkage": shrinkage, "tol": 1e-11, "cv": 0} | choice
    result = fisherlens.fit(0.9 * X + 3, labels, source=source, observer=curve, **options).result
    assert curve.iterations == list(range(result.iterations + 1))
    assert curve.never_falls()
    assert curve.values[0] < curve.values[-1] == result.J
    # A step that did not fit its penalty would stop the climb early, far from stationary.
    assert result.gradient_norm < 1e-4


@pytest.mark.parametrize("choice", CHOICES, ids=str)
def test_weights_count_as_repeated_rows(source, choice):
    X = 0.9 * draw(150, 5)[0] + 3
    repeats = np.arange(150) % 3
    options = {"source": source, "tol": 1e-12} | choice
    weighted = fisherlens.fit(X, weights=repeats, **options)
    repeated = fisherlens.fit(np.repeat(X, repeats, axis=0), **options)
    np.testing.assert_allclose(weighted.predict_proba(X), repeated.predict_proba(X), atol=1e-3)


@pytest.mark.parametrize("method", ["mlse", "mlest"])
def test_units_and_row_order_do_not_matter(method):
    (X, y), (Z, truth), units = draw(2000, 0), draw(900, 6), np.array([1e-6, 1, 1e3, 1e7])
    Z, labels, order = 0.9 * Z + 3, few_labels(truth, 4), np.random.default_rng(0).permutation(900)
    plain = fisherlens.fit(Z, labels, method, source=fisherlens.fit(X, y))
    other = fisherlens.fit(
        Z[order] * units, labels[order], method, source=fisherlens.fit(X * units, y)
    )
    np.testing.assert_allclose(other.predict_proba(Z * units), plain.predict_proba(Z), atol=1e-6)


def test_full_shrinkage_is_the_source(source):
    X = 1.05 * draw(300, 7, SHARES)[0]
    model = fisherlens.fit(X, None, "mlse", source=source, estimate=EVERYTHING, shrinkage=1)
    np.testing.assert_allclose(model.gaussians.priors, source.gaussians.priors, atol=1e-6)
    np.testing.assert_allclose(model.gaussians.means, source.gaussians.means, atol=1e-6)
