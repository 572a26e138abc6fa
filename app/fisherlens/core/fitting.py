"""From a sample and options to a Model, for any method."""

import math
from collections.abc import Sequence
from dataclasses import replace
from functools import partial

from fisherlens.core.choosing_steps import prepare_as_asked, prepared_anew
from fisherlens.core.data.categories import CategoryLevels, has_words
from fisherlens.core.data.features import matching_columns, positions
from fisherlens.core.data.sample import GapRule, Outline, Sample
from fisherlens.core.errors import InvalidInput
from fisherlens.core.evaluation.build import build_model
from fisherlens.core.evaluation.cross_validation import cross_validate
from fisherlens.core.evaluation.findings import table_warnings
from fisherlens.core.evaluation.folds import Folds
from fisherlens.core.evaluation.ranking import rank_features
from fisherlens.core.evaluation.reference import own_reference, scene_reference
from fisherlens.core.methods.base import Adaptation, Supervised
from fisherlens.core.methods.memory import working_memory
from fisherlens.core.methods.registry import find_method
from fisherlens.core.model.gaussians import Gaussians
from fisherlens.core.model.model import Model
from fisherlens.core.model.preparation import (
    Prepared,
    prepare_scene,
    prepared_outline,
    usable_rows,
)
from fisherlens.core.model.steps.base import Step
from fisherlens.core.numerics.threads import one_thread_pool
from fisherlens.core.options.base import Options, ProjectionOptions
from fisherlens.core.progress import SILENT, Observer
from fisherlens.core.result import PrepareDetails
from fisherlens.core.training import checks
from fisherlens.core.training.fit import Fit
from fisherlens.core.training.statistics import ClassStatistics, gather
from fisherlens.core.training.training import (
    SMALL,
    Training,
    first_training,
    has_few_rows,
    labelled,
)
from fisherlens.core.wording import quoted

MODEST_WIDTH = 256  # up to here, a model keeps its classes in the original features too


def check(options: Options, outline: Outline, source: Model | None = None) -> None:
    """Refuses all that can be known to fail without the rows."""
    method = find_method(options.method)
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
    prepared = prepared_outline(outline, options)
    method.check(options, prepared)
    checks.check_options(options, prepared)


def estimate_memory(options: Options, outline: Outline, source: Model | None = None) -> int:
    """Peak bytes of the fit, rows included."""
    method = find_method(options.method)
    table = 8 * outline.n_samples * len(outline.features)
    if isinstance(method, Supervised):
        assert isinstance(options, ProjectionOptions)
        prepared = prepared_outline(outline, options)
        working = working_memory(options, prepared, per_class=method.per_class)
        return table + working + method.memory(options, prepared)
    copies = 0 if source is None else _copies_of_scene(outline, source)
    return (1 + copies) * table + method.memory(options, outline)


def _copies_of_scene(outline: Outline, source: Model) -> int:
    """Putting the columns in order makes one, and so may each step."""
    gaps = GapRule.union([source.gaps, outline.gaps])
    widening = math.ceil(len(source.W) / len(source.features))
    learning = max(len(source.steps) - 1, gaps.impute)
    return (outline.features != source.features) + bool(gaps.codes) + learning * widening


@one_thread_pool()
def fit_sample(
    sample: Sample,
    options: Options,
    *,
    source: Model | None = None,
    observer: Observer = SILENT,
    refuse_gaps: bool = False,
) -> Model:
    """Steps, then a method, then calibration. Rows whose gaps stay are left out, or refused."""
    method = find_method(options.method)
    if isinstance(method, Adaptation) and source is not None:
        sample = as_seen_by(source, sample)
    sample, warnings = usable_rows(sample, refuse_gaps=refuse_gaps)
    check(options, sample.outline(), source)
    if isinstance(method, Adaptation):
        assert source is not None
        observer.phase("fitting")
        scene, steps = prepare_scene(sample, source.steps)
        model = method.fit(scene, options, replace(source, steps=steps), observer)
        model = replace(model, reference=scene_reference(scene, model, source))
    else:
        assert isinstance(options, ProjectionOptions)
        sample = labelled(sample)
        if sample.weights is not None:
            checks.check_classes(sample.outline())
        model = fit_prepared(prepare_as_asked(sample, options, observer), observer)
    return with_warnings(model, warnings)


def with_warnings(model: Model, first: list[str]) -> Model:
    result = model.result.model_copy(update={"warnings": first + model.result.warnings})
    return replace(model, result=result)


def as_seen_by(model: Model, sample: Sample) -> Sample:
    """The sample in the model's features, with the model's gaps as well as its own."""
    check_kinds(model, sample.features, sample.levels)
    return replace(
        sample,
        X=matching_columns(sample, model.features),
        features=model.features,
        levels=model.categories,
        gaps=GapRule.union([model.gaps, sample.gaps]),
    )


def check_kinds(model: Model, features: Sequence[str], levels: CategoryLevels) -> None:
    """The codes of words must not be taken for measurements."""
    places = positions(model.features, features) if levels else []
    for own, j in zip(model.features, places, strict=False):
        if own not in model.categories and has_words(levels.get(features[j], ())):
            detail = f"{quoted(features[j])} holds words, but the model takes it as a measurement."
            raise InvalidInput("not_a_number", detail + " Upload the table with numbers there.")


def fit_prepared(
    sample: Prepared,
    observer: Observer,
    statistics: ClassStatistics | None = None,
) -> Model:
    """For a supervised method. Give `statistics` if they cover more rows than the sample has."""
    options = sample.options
    method = find_method(options.method)
    assert isinstance(method, Supervised)
    observer.phase("fitting")
    training = first_training(sample, options, per_class=method.per_class, statistics=statistics)
    fitted = method.fit(training, options, observer)
    if options.cv != 0:
        fitted = cross_validate(
            fitted,
            training,
            Folds.for_validation(training, options, fitted.gaussians.priors),
            lambda rest: method.fit(rest, options, SILENT),
            anew=partial(prepared_anew, per_class=method.per_class) if sample.candidates else None,
            per_class=method.per_class,
            observer=observer,
        )
    ranking = rank_features(fitted, training)
    warnings = table_warnings(training, ranking) + fitted.warnings
    if training.sampled:
        warnings.append(_sampling_warning(training, method, fitted, sample.steps[1:]))
    preparing = PrepareDetails(prepare_candidates=sample.candidates)
    model = build_model(
        options.method,
        replace(fitted, warnings=warnings, details=(*fitted.details, preparing)),
        features=sample.raw.features,
        steps=sample.steps,
        classes=sample.classes,
        ranking=ranking,
        counts=training.summary.sizes,
        scale=training.coordinates.scale,
        original=_original(training, fitted),
    )
    rows = training.rows.index
    if model.reference is None and not has_few_rows(len(rows), len(sample.features)):
        return replace(model, reference=own_reference(sample, rows, model))
    return model


def _original(training: Training, fitted: Fit) -> Gaussians | None:
    c = len(training.sample.classes)
    d = len(training.sample.features)
    if d > MODEST_WIDTH or c * d * d > SMALL:
        return None
    if training.is_wide:
        statistics = gather(training.sample.X, training.rows, per_class=True)
    else:
        statistics = training.statistics
    return Gaussians(fitted.gaussians.priors, statistics.means, statistics.covariances())


def _sampling_warning(
    training: Training, method: Supervised, fitted: Fit, steps: Sequence[Step]
) -> str:
    users = [step.name for step in steps]
    if method.uses_rows:
        users.append("the fit, where it needs rows,")
    if not training.has_class_scatter and fitted.class_covariances is not None:
        users.append("each class's own covariance")
    if fitted.validation:
        users.append("the validation")
    users.append("the projection of the training rows")
    return (
        f"Class statistics come from all {training.summary.counts.sum():,} rows of the shards. "
        f"A random sample of {len(training.rows.index):,} serves for {' and '.join(users)}."
    )
