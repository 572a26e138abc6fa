import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.optimize import rosen, rosen_der

from fisherlens.core.methods.divergence.criterion import DenseDivergence
from fisherlens.core.methods.divergence.reflections import generators_of, on_generators, reflected
from fisherlens.core.methods.fisher.criterion import Fisher
from fisherlens.core.solvers.lbfgs import minimise
from tests.core.made import divergence, moments, numerical_gradient, table

SEEDS = range(4)


def criteria(seed):
    means, covariances, pooled = moments(*table(seed, sizes=(30, 40, 50, 20)))
    return {
        "fisher": Fisher(means - means.mean(axis=0), lambda W: pooled @ W),
        "divergence": DenseDivergence(means, covariances),
    }


@pytest.mark.parametrize("seed", SEEDS)
@pytest.mark.parametrize("name", ["fisher", "divergence"])
def test_a_gradient_is_the_derivative_of_its_value(name, seed):
    criterion, W = criteria(seed)[name], np.random.default_rng(seed).normal(size=(6, 1 + seed % 3))
    expected = numerical_gradient(lambda W: criterion(W)[0], W)
    assert_allclose(criterion(W)[1], expected, rtol=1e-5, atol=1e-6)


@pytest.mark.parametrize("seed", SEEDS)
@pytest.mark.parametrize("name", ["fisher", "divergence"])
def test_a_criterion_depends_on_the_subspace_alone(name, seed):
    generator, criterion = np.random.default_rng(seed), criteria(seed)[name]
    W = generator.normal(size=(6, 3))
    assert criterion(W @ generator.normal(size=(3, 3)))[0] == pytest.approx(criterion(W)[0])


@pytest.mark.parametrize("seed", SEEDS)
def test_divergence_is_the_sum_over_pairs_and_survives_any_affine_map(seed):
    generator, (X, y) = np.random.default_rng(seed), table(seed)
    W, A = generator.normal(size=(6, 2)), generator.normal(size=(6, 6))
    mapped = DenseDivergence(*moments(X @ A + 5, y)[:2])
    assert mapped(np.linalg.solve(A, W))[0] == pytest.approx(divergence(*moments(X, y)[:2], W))
    assert mapped.whole() == pytest.approx(divergence(*moments(X, y)[:2], np.eye(6)))


@pytest.mark.parametrize("reflections", [1, 2, 3])
def test_the_gradient_by_generators_is_the_derivative(reflections):
    objective = on_generators(criteria(0)["divergence"], 3)
    U = np.random.default_rng(0).normal(size=(reflections, 6))
    expected = numerical_gradient(lambda U: objective(U)[0], U)
    assert_allclose(objective(U)[1], expected, rtol=1e-5, atol=1e-6)


@pytest.mark.parametrize("k", [1, 3, 5])
def test_k_reflections_reach_any_subspace(k):
    W = np.random.default_rng(k).normal(size=(6, k))
    basis = reflected(generators_of(W), k)
    assert_allclose(basis @ basis.T @ W, W, atol=1e-12)


@pytest.mark.parametrize("sign", [1, -1])
def test_lbfgs_finds_rosenbrocks_valley_and_never_loses_ground(sign):
    values = []
    solution = minimise(
        lambda x: (sign * rosen(x), sign * rosen_der(x)),
        np.zeros(20),
        max_iter=500,
        tol=1e-9,
        maximise=sign < 0,
        report=lambda _, value: values.append(sign * value),
    )
    assert solution.stop_reason == "converged"
    assert_allclose(solution.point, 1, atol=1e-7)
    assert len(values) == solution.iterations + 1
    assert (np.diff(values) <= 0).all()


def test_lbfgs_backs_away_from_the_edge_of_the_domain():
    def barrier(x):
        return float((100 * x - np.log(x)).sum()), 100 - 1 / x

    assert_allclose(minimise(barrier, np.full(2, 0.3), max_iter=200, tol=1e-10).point, 0.01)


def test_a_wrong_gradient_is_not_called_convergence():
    solution = minimise(lambda x: (x @ x, -2 * x), np.ones(3), max_iter=50, tol=1e-8)
    assert solution.stop_reason == "stalled"
