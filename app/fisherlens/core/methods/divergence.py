"""`divergence`."""

from itertools import islice

import numpy as np

from fisherlens.core.criteria.divergence import Divergence
from fisherlens.core.methods.base import Supervised
from fisherlens.core.methods.divergence_starts import starts
from fisherlens.core.options.divergence import DivergenceOptions
from fisherlens.core.progress import Observer
from fisherlens.core.projection import Projection, conclude, count_components, outcome
from fisherlens.core.solvers.lbfgs import descend
from fisherlens.core.solvers.restarts import best_ascent
from fisherlens.core.training import Training
from fisherlens.core.whitening import Whitened


def fit_divergence(
    training: Training, options: DivergenceOptions, observer: Observer
) -> Projection:
    whitened = Whitened(training, options)
    k = count_components(whitened, options.n_components)
    pooling = whitened.choose_pooling(options.pooling)
    covariances = whitened.covariances(pooling)
    criterion = Divergence.of(whitened.means, covariances)
    origins = islice(
        starts(whitened, covariances, criterion, k, options.seed), options.restarts or 8
    )
    ascents = (descend(criterion, V, maximise=True) for V in origins)
    solution = best_ascent(ascents, max_iter=options.max_iter, tol=options.tol, observer=observer)
    whole = criterion(np.eye(len(whitened.basis)))[0]
    fields = outcome(solution) | {
        "retained": min(solution.value / whole, 1.0) if whole > 0 else None
    }
    return conclude(whitened, whitened.to_features(solution.point), fields, pooling=pooling)


DIVERGENCE = Supervised(fit_divergence, per_class=True)
