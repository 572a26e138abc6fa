"""Limited-memory BFGS, lean enough for criteria that take microseconds."""

import math
from collections.abc import Callable

import numpy as np

from fisherlens.core.numerics.arrays import Floats
from fisherlens.core.result import StopReason
from fisherlens.core.solvers.loop import Iterate, Iterates, Report, Solution, run

# The value at a point, and its gradient in the point's shape. Off its domain, NaN or infinity.
type Objective = Callable[[Floats], tuple[float, Floats]]
# From a point, a map that takes a gradient there to roughly the Newton step, up to a factor.
type Preconditioner = Callable[[Floats], Callable[[Floats], Floats]]

_MEMORY = 16
_SUFFICIENT = 1e-4  # Armijo's constant
_TRIALS = 30
_ROUNDING = 1e-12  # of a criterion, as a share of its value


def minimise(
    objective: Objective,
    start: Floats,
    *,
    max_iter: int,
    tol: float,
    report: Report | None = None,
    maximise: bool = False,
    floor: float = 1.0,
) -> Solution:
    """Stops when |gradient| < tol max(|value|, floor). No iterate is worse than the one before.

    The first step has length at most 1, so scale the problem to make that a sensible move.
    """
    iterates = descend(objective, start, maximise=maximise, floor=floor)
    return run(iterates, max_iter=max_iter, tol=tol, report=report)


class _Curvature:
    """The inverse Hessian in Byrd, Nocedal and Schnabel's compact form: a few matrix products."""

    def __init__(self, size: int) -> None:
        self.moves, self.changes = np.zeros((2, _MEMORY, size))  # S and Y, as rings
        self.inverse = np.zeros((_MEMORY, _MEMORY))  # of the triangle of S'Y
        self.products = np.zeros(_MEMORY)  # the diagonal of S'Y
        self.count = 0
        self.scale = 1.0
        self.guess: Callable[[Floats], Floats] = lambda gradient: gradient  # before any learning

    def learn(self, move: Floats, change: Floats) -> bool:
        product = float(move.dot(change))
        square = float(change.dot(self.guess(change)))
        if not product > 0 or not square > 0:
            return False
        slot = self.count % _MEMORY
        self.moves[slot] = move
        self.changes[slot] = change
        self.products[slot] = product
        self.inverse[slot] = 0  # forgets the oldest pair, whose column has no other entry
        self.inverse[:, slot] = self.inverse.dot(self.moves.dot(change)) / -product
        self.inverse[slot, slot] = 1 / product
        self.count = self.count + 1
        self.scale = product / square
        return True

    def times(self, gradient: Floats) -> Floats:
        weights = self.inverse.dot(self.moves.dot(gradient))
        rest = self.scale * self.guess(gradient - weights.dot(self.changes))
        correction = (self.products * weights - self.changes.dot(rest)).dot(self.inverse)
        product: Floats = rest + correction.dot(self.moves)
        return product


def descend(
    objective: Objective,
    start: Floats,
    *,
    maximise: bool = False,
    floor: float = 1.0,
    preconditioner: Preconditioner | None = None,
    patience: int = 8,
) -> Iterates:
    """The iterates behind `minimise`.

    A preconditioner, which works on flat arrays, is first built after `patience` iterations and
    again each time their number doubles, so that an easy problem never pays for it.
    """
    sign = -1.0 if maximise else 1.0

    def evaluate(point: Floats) -> tuple[float, Floats]:
        try:
            value, gradient = objective(point.reshape(start.shape))
        except np.linalg.LinAlgError:
            return math.inf, np.zeros_like(point)
        return sign * value, sign * gradient.ravel()

    point = start.ravel()
    value, gradient = evaluate(point)
    curvature = _Curvature(point.size)
    length = 1.0
    while True:
        norm = math.sqrt(gradient.dot(gradient))
        size = max(abs(value), floor)
        valid = math.isfinite(value) and math.isfinite(norm)
        yield Iterate(point.reshape(start.shape), sign * value, norm, norm / size if valid else 1.0)
        if not valid:
            return StopReason.DIVERGED
        if curvature.count == 0:
            curvature.scale = 1 / max(norm, size)
        direction = curvature.times(gradient) * -length
        slope = float(direction.dot(gradient))
        if -slope <= _ROUNDING**2 * abs(value):
            return StopReason.CONVERGED
        found = _search(evaluate, point, value, direction, slope)
        if found is None:
            # With so little left to gain, the value's own rounding hides any improvement.
            return StopReason.CONVERGED if -slope < 1e-10 * size else StopReason.STALLED
        move, value, next_gradient = found
        if preconditioner is not None and curvature.count >= patience:
            curvature.guess = preconditioner(point.reshape(start.shape))
            patience = 2 * patience
        # Where the criterion curves the wrong way there is nothing to learn, so stride out.
        length = 1.0 if curvature.learn(move, next_gradient - gradient) else 3 * length
        point = point + move
        gradient = next_gradient


def _search(
    evaluate: Objective, point: Floats, value: float, move: Floats, slope: float
) -> tuple[Floats, float, Floats] | None:
    """Shortens the move, to the lowest point of a parabola, until it gains enough."""
    for _ in range(_TRIALS):
        trial, gradient = evaluate(point + move)
        if -math.inf < trial <= value + _SUFFICIENT * slope:
            return move, trial, gradient
        if abs(trial - value) < _ROUNDING * abs(value) and -slope < _ROUNDING * abs(value):
            # Rounding hides the gain, but the slope still shows it (Hager and Zhang).
            after = float(gradient.dot(move))
            if after < -0.8 * slope:
                return (move, value, gradient) if after > 0.999 * slope else None
            share = slope / (slope - after)
        elif -slope < _ROUNDING**2 * abs(value):
            break
        else:
            share = -slope / (2 * (trial - value - slope)) if math.isfinite(trial) else 0.1
        share = min(max(share, 0.1), 0.5)
        move = share * move
        slope = share * slope
    return None
