"""From a sample and options to a Model, for any method."""

from dataclasses import replace
from itertools import compress

import numpy as np

from fisherlens.core.data.sample import Outline, Sample
from fisherlens.core.errors import InvalidInput
from fisherlens.core.evaluation.build import build_model
from fisherlens.core.evaluation.cross_validation import cross_validate
from fisherlens.core.evaluation.folds import assign_folds, count_folds
from fisherlens.core.evaluation.ranking import rank_features
from fisherlens.core.methods.base import Adaptation, Supervised
from fisherlens.core.methods.memory import working_memory
from fisherlens.core.methods.registry import METHODS
from fisherlens.core.model.gaussians import Gaussians
from fisherlens.core.model.model import Model
from fisherlens.core.numerics.threads import one_thread_pool
from fisherlens.core.options import Options
from fisherlens.core.options.base import ProjectionOptions
from fisherlens.core.progress import SILENT, Observer
from fisherlens.core.training import checks
from fisherlens.core.training.fit import Fit
from fisherlens.core.training.statistics import gather
from fisherlens.core.training.training import SMALL, Training, labelled, make_training
from fisherlens.core.wording import listed

MODEST_WIDTH = 256  # up to here, a model keeps its classes in the original features too


def check(options: Options, outline: Outline, source: Model | None = None) -> None:
    """Refuses all that can be known to fail without the rows."""
    method = METHODS[options.method]
    if isinstance(method, Adaptation):
        if source is None:
            raise InvalidInput(
                "missing_source",
                f"Method {options.method!r} adapts a fitted model: give one as source.",
            )
        method.check(options, outline, source)
        return
    if source is not None:
        raise InvalidInput(
            "unused_option", f"Method {options.method!r} does not use 'source': leave it out."
        )
    assert isinstance(options, ProjectionOptions)
    checks.check_classes(outline)
    method.check(options, outline)
    checks.check_options(options, outline)


def estimate_memory(options: Options, outline: Outline) -> int:
    """Peak bytes of the fit, rows included."""
    method = METHODS[options.method]
    total = 8 * outline.n_samples * len(outline.features) + method.memory(options, outline)
    if isinstance(method, Supervised):
        assert isinstance(options, ProjectionOptions)
        total += working_memory(options, outline, per_class=method.per_class)
    return total


@one_thread_pool()
def fit_sample(
    sample: Sample, options: Options, *, source: Model | None = None, observer: Observer = SILENT
) -> Model:
    method = METHODS[options.method]
    check(options, sample.outline(), source)
    observer.phase("fitting")
    if isinstance(method, Adaptation):
        assert source is not None
        return method.fit(sample, options, source, observer)
    sample = labelled(sample)
    if sample.weights is not None:
        checks.check_classes(sample.outline())
    return fit_training(make_training(sample, per_class=method.per_class), options, observer)


def fit_training(training: Training, options: Options, observer: Observer) -> Model:
    method = METHODS[options.method]
    assert isinstance(method, Supervised)
    assert isinstance(options, ProjectionOptions)
    fitted = method.fit(training, options, observer)
    n_folds = count_folds(options, training.summary.counts.sum(), len(training.sample.features))
    if n_folds and not method.validates_itself:
        fitted = cross_validate(
            fitted,
            training,
            assign_folds(training, n_folds, options.seed),
            lambda rest: method.fit(rest, options, SILENT),
            per_class=method.per_class,
            observer=observer,
        )
    warnings = _data_warnings(training) + fitted.warnings
    if training.sampled:
        warnings += _sampling_warnings(training, method, fitted)
    return build_model(
        options.method,
        replace(fitted, warnings=warnings),
        features=training.sample.features,
        classes=training.sample.classes,
        ranking=rank_features(fitted, training),
        counts=training.summary.sizes,
        scale=training.coordinates.scale,
        original=_original(training, fitted),
    )


def _original(training: Training, fitted: Fit) -> Gaussians | None:
    c = len(training.sample.classes)
    d = len(training.sample.features)
    if d > MODEST_WIDTH or c * d * d > SMALL:
        return None
    statistics = training.statistics or gather(training.sample.X, training.rows, per_class=True)
    return Gaussians(fitted.gaussians.priors, statistics.means, statistics.covariances())


def _data_warnings(training: Training) -> list[str]:
    sample = training.sample
    coordinates = training.coordinates
    findings = [
        ("Constant features are left out", sample.features, coordinates.constant),
        (
            "Features that are linear combinations of earlier ones are left out",
            sample.features,
            coordinates.dependent,
        ),
        (
            "Classes of a single row take the pooled covariance, and their place is uncertain",
            sample.classes,
            training.summary.sizes == 1,
        ),
    ]
    return [
        f"{finding}: {listed(compress(names, found))}."
        for finding, names, found in findings
        if np.any(found)
    ]


def _sampling_warnings(training: Training, method: Supervised, fitted: Fit) -> list[str]:
    users = ["the fit, where it needs rows,"] if method.uses_rows else []
    if training.summary.class_scatter is None and fitted.class_covariances is not None:
        users.append("each class's own covariance")
    users += ["the validation"] if fitted.fields.get("validation") else []
    users += ["the projection of the training rows"]
    return [
        f"Class statistics come from all {training.summary.counts.sum():,} rows of the shards. "
        f"A random sample of {len(training.rows.index):,} serves for {' and '.join(users)}."
    ]
