"""The peers of `min-error`, behind one signature, and the score that compares their views.

Each takes training rows, labels and a number of components, and returns the function that
projects rows.
"""

import contextlib
import io
from itertools import product

import numpy as np
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis, QuadraticDiscriminantAnalysis
from sklearn.neighbors import NeighborhoodComponentsAnalysis

# The first of each list is the peer as its manual uses it.
NCA_SETTINGS = [
    {"scaling": scaling, "init": init, "max_iter": max_iter}
    for scaling, init, max_iter in product(("each", "common"), ("auto", "pca"), (50, 15))
]
SQFA_SETTINGS = [
    {"scaling": scaling, "noise": noise}
    for scaling, noise in product(("each", "common"), (0.01, 0.001, 0.1, 1.0))
]


def lda(X, y, k):
    return LinearDiscriminantAnalysis(n_components=k).fit(X, y).transform


def nca(X, y, k, scaling="each", init="auto", max_iter=50):
    scale = scaler(X, scaling)
    model = NeighborhoodComponentsAnalysis(k, init=init, max_iter=max_iter, random_state=0)
    model.fit(scale(X), y)
    return lambda rows: model.transform(scale(rows))


def sqfa(X, y, k, scaling="each", noise=0.01):
    # Imported here so that the other peers run without PyTorch.
    import torch
    from sqfa.model import SQFA

    scale = scaler(X, scaling)
    rows = torch.as_tensor(scale(X), dtype=torch.float32)
    labels = torch.as_tensor(np.unique(y, return_inverse=True)[1])
    torch.manual_seed(0)
    model = SQFA(n_dim=X.shape[1], n_filters=k, feature_noise=noise)
    model.fit_pca(rows)
    with contextlib.redirect_stdout(io.StringIO()):
        model.fit(rows, labels, show_progress=False)
    W = model.filters.detach().numpy().T.astype(float)
    return lambda new_rows: scale(new_rows) @ W


def scaler(X, scaling):
    """Centres, then divides `each` feature by its own deviation, or all by a `common` one."""
    center, variance = X.mean(axis=0), X.var(axis=0)
    deviation = np.sqrt(variance if scaling == "each" else variance.mean())
    deviation = np.where(deviation > 0, deviation, 1.0)
    return lambda rows: (rows - center) / deviation


def view_error(project, X, y, X_test, y_test):
    """The test error, in percent, of a Gaussian per class fitted to the projected training rows."""
    judge = QuadraticDiscriminantAnalysis(tol=0.0).fit(project(X), y)
    return 100 * float(np.mean(judge.predict(project(X_test)) != y_test))
