"""Factorisations of symmetric matrices."""

import numpy as np
from numpy.typing import NDArray
from scipy.linalg import lapack

from fisherlens.core.numerics.arrays import Floats, Integers

NEGLIGIBLE = 1e-10  # a variance this small beside the others is rounding


def inverse_lower(L: NDArray[np.floating]) -> Floats:
    """The inverse of a lower triangular matrix, which it may overwrite."""
    inverse: Floats = lapack.dtrtri(L.T, lower=False, overwrite_c=True)[0].T
    return inverse


def inverse(A: Floats) -> Floats:
    """Of a positive definite matrix, at a third of the cost of a general inverse."""
    factor = inverse_lower(np.linalg.cholesky(A))
    product: Floats = factor.T @ factor
    return product


def relative(A: Floats, B: Floats) -> tuple[Floats, Floats]:
    """L^-1 A L^-T, which has the eigenvalues of B^-1 A, and L, with LL' = B: lower triangles."""
    factor, failed = lapack.dpotrf(B.T, lower=True, clean=False)
    if failed:
        raise np.linalg.LinAlgError("Matrix is not positive definite")
    return lapack.dsygst(A.T, factor, lower=True)[0], factor


def pivoted_factor(A: Floats, tolerance: float) -> tuple[Floats, Integers]:
    """L, with as many columns as A has rank, and an order: A[order][:, order] = LL'."""
    factor, order, rank, _ = lapack.dpstrf(A.T, tol=tolerance * A.diagonal().max())
    return np.tril(factor[:rank].T), order - 1


def above_rounding(values: NDArray[np.floating]) -> Floats:
    """Of the ascending eigenvalues of a covariance with variances of one size."""
    return np.asarray(values[values > max(NEGLIGIBLE, 1e-14 * values[-1])], float)


def has_full_rank(A: Floats) -> bool:
    """Of a covariance with variances of one size. It is three times as quick as the rank."""
    lowered = A.copy()
    add_to_diagonal(lowered, -_least_variance(A))
    return bool(lapack.dpotrf(lowered.T, lower=True, clean=False, overwrite_a=True)[1] == 0)


def rank(A: Floats) -> int:
    """Of a covariance with variances of one size."""
    return len(A) if has_full_rank(A) else int(lapack.dpstrf(A.T, tol=_least_variance(A))[2])


def _least_variance(A: Floats) -> float:
    return NEGLIGIBLE * max(float(A.diagonal().max()), 1)


def add_to_diagonal(A: Floats, amount: float | Floats) -> None:
    """In place, for one matrix or a stack of them."""
    np.einsum("...ii->...i", A)[...] += amount


def compact(M: Floats) -> Floats:
    """A matrix with the same M'M, and no more rows than columns."""
    return M if len(M) <= M.shape[1] else np.asarray(np.linalg.qr(M, mode="r"))


def orthonormal(V: Floats) -> Floats:
    """An orthonormal basis of the span of the columns."""
    basis: Floats = np.linalg.qr(V)[0]
    return basis


def times(matrices: Floats, vectors: Floats) -> Floats:
    """Each vector times its own symmetric matrix, or times the one that they all share."""
    products: Floats = vectors @ matrices[0] if len(matrices) == 1 else np.matvec(matrices, vectors)
    return products
