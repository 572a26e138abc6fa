"""`fisherlens.fit` as a scikit-learn estimator."""

from inspect import Parameter, Signature
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray

from fisherlens.core.data.frames import is_all_numbers
from fisherlens.core.errors import InvalidInput
from fisherlens.core.library import fit
from fisherlens.core.methods.registry import DEFAULT_METHOD, OPTIONS
from fisherlens.core.numerics.arrays import Floats
from fisherlens.core.options.inputs import InputOptions

try:
    from sklearn.base import (
        BaseEstimator,
        ClassifierMixin,
        ClassNamePrefixFeaturesOutMixin,
        TransformerMixin,
    )
    from sklearn.model_selection import check_cv
    from sklearn.utils.multiclass import check_classification_targets
    from sklearn.utils.validation import check_is_fitted, validate_data
except ModuleNotFoundError as error:
    error.add_note("fisherlens.sklearn needs scikit-learn: pip install scikit-learn")
    raise

__all__ = ["Discriminant"]

_FIELDS = {
    name: field
    for options in OPTIONS.values()
    if not options.needs_source
    for name, field in options.model_fields.items()
    if name != "method"
} | InputOptions.model_fields
# scikit-learn learns an estimator's parameters from the signature of its __init__.
_SIGNATURE = Signature(
    [
        Parameter("self", Parameter.POSITIONAL_OR_KEYWORD),
        Parameter("method", Parameter.POSITIONAL_OR_KEYWORD, default=DEFAULT_METHOD),
        *(Parameter(name, Parameter.KEYWORD_ONLY, default=None) for name in _FIELDS),
    ]
)


class Discriminant(
    ClassNamePrefixFeaturesOutMixin,  # type: ignore[misc]
    ClassifierMixin,  # type: ignore[misc]
    TransformerMixin,  # type: ignore[misc]
    BaseEstimator,  # type: ignore[misc]
):
    """A projection that keeps classes apart, and the Gaussian classifier on top of it.

    It labels every row, however odd. `model_.typicality` and `model_.predict` can tell such rows.

    Attributes
    ----------
    model_ : fisherlens.Model
        With `W`, `center`, `result` and `save`.
    classes_ : ndarray of shape (n_classes,)
    n_iter_ : int

    Parameters
    ----------
    method : str
        Any that needs no `source`. An option left as None takes this method's default.
    """

    def __init__(self, method: str = DEFAULT_METHOD, **options: Any) -> None:
        _SIGNATURE.bind(self, method, **options)
        self.method = method
        for name in _FIELDS:
            setattr(self, name, options.get(name))

    __init__.__signature__ = _SIGNATURE  # type: ignore[attr-defined]

    def fit(
        self,
        X: ArrayLike,
        y: ArrayLike,
        *,
        weights: ArrayLike | None = None,
        groups: ArrayLike | None = None,
    ) -> Self:
        """`weights` and `groups` are those of `fisherlens.fit`.

        The first is not called `sample_weight`, which promises just what repeated rows would give:
        a repeated row is more evidence to the cross-validation, and a weighted one is not.
        """
        if self.categorical or not is_all_numbers(X):  # fisherlens checks these itself
            X, y = validate_data(self, X, y, skip_check_array=True)
        else:
            finite = "allow-nan" if self.missing else True
            X, y = validate_data(self, X, y, ensure_min_samples=2, ensure_all_finite=finite)
        check_classification_targets(y)
        options = {name: getattr(self, name) for name in _FIELDS}
        if not isinstance(options["cv"], int | np.integer | None):
            options["cv"], groups = _as_groups(options["cv"], X, y, groups)
        names = getattr(self, "feature_names_in_", None)
        self.model_ = fit(
            X, y, self.method, weights=weights, groups=groups, features=names, **options
        )
        self.classes_ = self.model_.labels
        self.n_iter_ = max(self.model_.result.iterations, 1)  # a closed form counts as one
        self._n_features_out = self.model_.result.n_components
        return self

    def transform(self, X: ArrayLike) -> Floats:
        rows = self._rows(X)
        Y = self.model_.transform(rows)
        _check_answered(np.isnan(Y[:, 0]))
        return Y

    def predict(self, X: ArrayLike) -> NDArray[Any]:
        rows = self._rows(X)
        labels = self.model_.predict(rows, reject=0)
        if labels.dtype == object:
            _check_answered(np.array([label is None for label in labels]))
        return labels

    def predict_proba(self, X: ArrayLike) -> Floats:
        rows = self._rows(X)
        probabilities = self.model_.predict_proba(rows, reject=0)
        _check_answered(np.isnan(probabilities[:, 0]))
        return probabilities

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = self.missing == "impute"
        return tags

    def _rows(self, X: ArrayLike) -> Any:
        check_is_fitted(self, "model_")
        if self.model_.categories:
            return validate_data(self, X, reset=False, skip_check_array=True)
        finite = "allow-nan" if self.model_.gaps.impute else True
        return validate_data(self, X, reset=False, ensure_all_finite=finite)


Discriminant.__doc__ = (Discriminant.__doc__ or "").rstrip() + "".join(
    f"\n    {name}\n        {field.description}" for name, field in _FIELDS.items()
)


def _as_groups(cv: Any, X: Any, y: Any, groups: ArrayLike | None) -> tuple[int, NDArray[Any]]:
    """A splitter's folds as so many groups, which leaves each fold with one of them."""
    tests = [test for _, test in check_cv(cv, y, classifier=True).split(X, y, groups)]
    folds = np.zeros(len(y), int)
    times = np.zeros(len(y), int)
    for number, test in enumerate(tests):
        folds[test] = number
        times[test] += 1
    if (times != 1).any():
        detail = "cv must hold each row out exactly once, as KFold does. Or give a number of folds."
        raise InvalidInput("invalid_option", detail)
    return len(tests), folds


def _check_answered(unanswered: NDArray[np.bool_]) -> None:
    """scikit-learn has no place for a row without an answer."""
    if unanswered.any():
        raise InvalidInput(
            "not_finite",
            f"Row {unanswered.argmax() + 1} has a code for no data, no value at all, or a value "
            "too large to compute with. Leave it out, or fit with missing='impute'.",
        )
