import numpy as np
import pandas as pd
import pytest
from sklearn.base import clone
from sklearn.model_selection import GridSearchCV, ShuffleSplit, StratifiedKFold
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils import estimator_checks

import fisherlens
from fisherlens.core.methods.registry import OPTIONS
from fisherlens.sklearn import Discriminant
from tests.harness import WINE, blobs

SUPERVISED = [method for method, options in OPTIONS.items() if not options.needs_source]


@pytest.fixture
def wine_frame():
    frame = pd.read_csv(WINE)
    return frame.iloc[:, :-1], frame.iloc[:, -1]


@pytest.mark.parametrize("method", SUPERVISED)
def test_check_estimator_passes(method):
    cv = 0 if method == "auto" else None  # validating would repeat each search five times
    outcomes = estimator_checks.check_estimator(Discriminant(method, cv=cv), on_skip=None)
    assert sum(each["status"] == "passed" for each in outcomes) > 50


@pytest.mark.filterwarnings("ignore:X .* feature names")
@pytest.mark.parametrize(
    "check",
    [
        estimator_checks.check_dataframe_column_names_consistency,
        estimator_checks.check_get_feature_names_out_error,
        estimator_checks.check_transformer_get_feature_names_out_pandas,
        estimator_checks.check_set_output_transform_pandas,
        estimator_checks.check_set_output_transform_polars,
    ],
)
def test_the_checks_of_names_and_frames_pass(check):
    check("Discriminant", Discriminant())


@pytest.mark.parametrize("method", SUPERVISED)
def test_it_gives_what_the_library_gives(method):
    X, y = blobs()
    weights = 1 + np.arange(len(y)) % 2
    estimator = Discriminant(method, n_components=1, shrinkage=0.2).fit(X, y, weights=weights)
    model = fisherlens.fit(X, y, method, n_components=1, shrinkage=0.2, weights=weights)
    np.testing.assert_array_equal(estimator.transform(X), model.transform(X))
    np.testing.assert_array_equal(estimator.predict_proba(X), model.predict_proba(X))


def test_a_grid_search_over_methods_in_a_pipeline(wine_frame):
    X, y = wine_frame
    pipeline = make_pipeline(StandardScaler(), Discriminant()).set_output(transform="pandas")
    grid = {"discriminant__method": ["lda", "min-error"], "discriminant__n_components": [1, 2]}
    search = GridSearchCV(pipeline, grid, cv=3, error_score="raise").fit(X, y)
    assert search.best_params_["discriminant__n_components"] == 2
    assert search.best_score_ > 0.95
    assert list(search.transform(X).columns) == ["discriminant0", "discriminant1"]
    assert search.best_estimator_[-1].model_.features == tuple(X.columns)


def test_cv_may_be_a_splitter_that_holds_each_row_out_once():
    X, y = blobs()
    found = clone(Discriminant(cv=StratifiedKFold(3))).fit(X, y).model_.result.validation
    assert (found.folds, found.n_samples) == (3, len(y))
    with pytest.raises(ValueError, match="exactly once"):
        Discriminant(cv=ShuffleSplit(random_state=0)).fit(X, y)


def test_options_are_refused_by_name():
    with pytest.raises(TypeError, match="n_component"):
        Discriminant(n_component=2)
    with pytest.raises(ValueError, match="does not use the option 'pooling'"):
        Discriminant("lda", pooling=0.5).fit(*blobs())
