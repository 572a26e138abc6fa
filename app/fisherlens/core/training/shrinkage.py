"""What `shrinkage: "auto"` means: the likeliest value, which left-out rows may raise."""

import numpy as np
from scipy.special import expit, logit, softmax

from fisherlens.core.model.gaussians import STRAYS
from fisherlens.core.model.scoring import weights_at_priors
from fisherlens.core.numerics.arrays import Floats, Integers
from fisherlens.core.numerics.thinning import even_picks
from fisherlens.core.training.training import Training

_SHRINKAGES = expit(np.linspace(-20, 7, 109))  # even in log odds, from almost none to almost all

# The log odds that left-out rows are asked about. Less changes no label, and more blinds min-error.
_TRIED = np.linspace(-7, 3, 21)
# The odds may rise to (_REACH d / n) ^ 2. So the evidence fades out as the rows grow many, and
# from _MANY_ROWS rows a feature, where that is a shrinkage of 0.03, it is not gathered.
_REACH = 5
_MANY_ROWS = 30
_HEAD_START = 0.07  # of the likeliest value: times (n / d) ^ 2, in log-likelihood
# So many rows are left out in turn, as far as their scores in all classes are few enough.
_MOST_ROWS = 1000
_FEWEST_ROWS = 200
_MOST_SCORES = 2**16
_SHARPNESS = 1.5  # the power of the left-out likelihood that weighs the values. 1 to 4 do alike
_SETTLED = 0.9  # of the weight. With more, the likeliest value stands as it is
_POWERS = 2.0 ** np.arange(-5, 5.1, 0.7)  # of the scores, over their usual margin


def choose_shrinkage(training: Training, priors: Floats) -> float:
    """The likelihood of a row is blind to what tells the classes apart, so labels have a say.

    The result is the mean, in log odds, of the likeliest shrinkage and the greater ones, each
    weighted by how well it predicts the labels of left-out rows. The more rows there are, the more
    evidence it takes to leave the likeliest.
    """
    n_features = int(np.count_nonzero(training.coordinates.inverse_scale))
    features_per_row = n_features / training.summary.counts.sum()
    if features_per_row * _MANY_ROWS < 1:  # a fold's would hardly differ, and needs eigenvalues
        return _likeliest(training.whole or training)
    likeliest = _likeliest(training)
    ceiling = 2 * np.log(_REACH * features_per_row)
    greater = _TRIED[(logit(likeliest) < _TRIED) & (ceiling >= _TRIED)]
    if not len(greater) or not len(places := _left_out_rows(training)):
        return likeliest
    log_odds = np.append(logit(likeliest), greater)
    losses = _left_out_losses(training, priors, places, expit(log_odds))
    losses[0] -= _HEAD_START / features_per_row**2
    weights = softmax(-_SHARPNESS * losses)
    if weights[0] > _SETTLED:
        return likeliest
    return float(expit(weights @ log_odds))


def _likeliest(training: Training) -> float:
    """The shrinkage under which a left-out row is likeliest, by generalised cross-validation.

    Ledoit and Wolf's rule aims at the covariance, but a discriminant needs its inverse: on tall
    data the smallest eigenvalues are real and well estimated, and their rule swamps them. This one
    spares them.
    """
    coordinates = training.coordinates
    eigenvalues = coordinates.eigenvalues
    if not len(eigenvalues):
        return 1.0
    n_features = int(np.count_nonzero(coordinates.inverse_scale))
    freedom = max(_freedom(training, n_features), 1)
    # Zeros are for want of rows only where the rows are too few to have filled them.
    unseen = n_features - len(eigenvalues) if len(eigenvalues) > freedom / 2 else 0
    shrunk = np.outer(1 - _SHRINKAGES, eigenvalues) + _SHRINKAGES[:, None]
    distance = (1 / shrunk) @ eigenvalues  # the mean squared distance of a training row
    leverage = np.minimum((1 - _SHRINKAGES) * distance / freedom, 1 - 1e-12)
    losses = np.log(shrunk).sum(axis=1) + unseen * np.log(_SHRINKAGES) + distance / (1 - leverage)
    ceiling = _ceiling(float(eigenvalues.min()), n_features / freedom)
    return min(float(_SHRINKAGES[losses.argmin()]), ceiling)


def _freedom(training: Training, n_features: int) -> int:
    """A weight or a repeat brings no news of the covariance.

    So this counts rows, or distinct rows where the ranks give their number away.
    """
    coordinates = training.coordinates
    counts = training.summary.counts
    if coordinates.within_rank + len(counts) - 1 == coordinates.rank < n_features:
        return coordinates.within_rank
    return int(counts.sum()) - len(counts)


def _ceiling(smallest: float, features_per_row: float) -> float:
    """Many independent features would outvote the few correlated ones that may hold the signal.

    So add no more than sampling can have taken from the smallest eigenvalue (Marchenko-Pastur).
    As features approach rows in number that eigenvalue says less, and the bound gives way.
    """
    if features_per_row >= 1:
        return 1.0
    lost = smallest * (1 / (1 - features_per_row**0.5) ** 2 - 1)
    return min(max(float(lost), features_per_row**3), features_per_row)


def _left_out_rows(training: Training) -> Integers:
    """Places in `training.rows`: an even sample of those that can be left out.

    Their class must have another row, and their group must not, as it would give them away.
    """
    y = training.rows.y
    units = training.units
    alone = True if units is None else np.bincount(units)[units] == 1
    places = np.flatnonzero((training.summary.counts[y] > 1) & alone)
    wanted = min(max(_MOST_SCORES // len(training.rows.counts), _FEWEST_ROWS), _MOST_ROWS)
    if len(places) <= wanted:
        return places
    lined_up = places[np.lexsort([training.keys[places], y[places]])]
    return lined_up[even_picks(np.ones(len(places)), wanted)]


def _left_out_losses(
    training: Training, priors: Floats, places: Integers, shrinkages: Floats
) -> Floats:
    """For each shrinkage, the summed log loss of each row's class against its closest rival."""
    rows = training.rows
    y = rows.y[places]
    weights = training.sample.weights_of(rows.index[places])
    margins, rivals = left_out_margins(training, places, shrinkages)
    usual = np.median(np.abs(margins), axis=1, keepdims=True)
    margins /= np.where(usual > 0, usual, 1)
    log_priors = np.log(priors)
    own = expit(_POWERS[:, None, None] * margins + (log_priors[y] - log_priors[rivals]))
    shares = weights_at_priors(y, weights, priors)
    mean_losses = -np.log((1 - STRAYS) * own + STRAYS / 2) @ shares
    losses: Floats = mean_losses.min(axis=0) / float(shares @ shares)
    return losses


def left_out_margins(
    training: Training, places: Integers, shrinkages: Floats
) -> tuple[Floats, Integers]:
    """(shrinkages, rows): how much nearer a row is to its class than to its rival; and the rival.

    Taking a row out moves its class's mean, and takes a term b r r' from the shrunk covariance A,
    where r is the row less that mean. By Sherman and Morrison a squared distance u'A^-1 u then
    grows by b (u'A^-1 r)^2 / (1 - b r'A^-1 r). Along the pooled covariance's axes, A is diagonal.
    """
    coordinates = training.coordinates
    variances, axes = coordinates.spectrum
    y = training.rows.y[places]
    own = np.arange(len(y)), y
    means = coordinates.means @ axes
    points = coordinates.project_rows(training.sample.X, training.rows.index[places], axes)
    residuals = points - means[y]
    weights = training.sample.weights_of(training.rows.index[places])
    totals = training.summary.totals[y]
    stretch = totals / np.maximum(totals - weights, 1e-9 * totals)  # of r, as the mean moves
    margins = np.empty((len(shrinkages), len(y)))
    rivals = np.empty(margins.shape, np.intp)
    for i, shrinkage in enumerate(shrinkages):
        precisions = 1 / ((1 - shrinkage) * np.maximum(variances, 0) + shrinkage)
        forces = means * precisions
        h = residuals**2 @ precisions
        pulls = residuals @ forces.T
        pulls = pulls[own][:, None] - pulls + h[:, None]  # u'A^-1 r, for u = row - mean
        lengths = np.vecdot(forces, means)
        between = lengths + lengths[y, None] - 2 * means[y] @ forces.T
        b = (1 - shrinkage) * weights * stretch / training.summary.divisor
        growth = b / np.maximum(1 - b * h, 1e-14)
        distances = between - h[:, None] + pulls * (2 + growth[:, None] * pulls)
        to_own = distances[own] * stretch**2
        distances[own] = np.inf
        rivals[i] = distances.argmin(axis=1)
        margins[i] = distances[own[0], rivals[i]] - to_own
    return margins, rivals
