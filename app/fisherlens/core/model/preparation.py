"""Fits a model's steps to a sample, and passes the sample through them."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from fisherlens.core.data.inputs import numbered_features, refuse_cell
from fisherlens.core.data.sample import UNLABELLED, GapRule, Outline, Sample
from fisherlens.core.errors import InvalidInput
from fisherlens.core.model.steps.base import Step
from fisherlens.core.model.steps.imputing import Imputing, Undetected
from fisherlens.core.model.steps.indicators import Indicators
from fisherlens.core.model.steps.logarithm import Logarithm
from fisherlens.core.model.steps.no_data import NoData
from fisherlens.core.model.steps.registry import STEPS
from fisherlens.core.numerics.arrays import Booleans, Floats, Integers
from fisherlens.core.options.base import ProjectionOptions
from fisherlens.core.result import PrepareCandidate
from fisherlens.core.wording import counted, left_out_rows, listed


@dataclass(frozen=True, kw_only=True)
class Prepared(Sample):
    """A sample as W sees it."""

    raw: Sample
    steps: tuple[Step, ...]
    options: ProjectionOptions  # with the steps that `prepare=auto` chose
    candidates: list[PrepareCandidate] | None = None  # that it chose among

    def hiding(self, rows: Integers) -> Prepared:
        """The steps are fitted again, so that no fold learns from the rows that it holds out."""
        return prepare(self.raw.hiding(rows), self.options)


def usable_rows(sample: Sample, *, refuse_gaps: bool = False) -> tuple[Sample, list[str]]:
    """The sample with NaN for its codes, less the rows whose gaps stay; and warnings of that.

    So `NoData` is applied to training rows here, once for all folds: it learns nothing from them.
    """
    no_data = NoData(sample.gaps.codes)
    sample, warnings = _without_coded_labels(sample, no_data)
    if no_data.is_complete(sample.X):
        return sample, warnings
    X = no_data.apply(sample.X)
    gaps = measurement_gaps(X, sample.category_columns)
    refuse_cell(X, np.isinf(X), "Give a number, or list it in missing_values.")
    if refuse_gaps:
        remedy = "That marks a gap: set missing to 'drop_rows' or 'impute', or give a number."
        refuse_cell(sample.X, gaps, remedy)
    lost = unusable(gaps, sample.gaps)
    sample = replace(sample, X=X)
    if not lost.any():
        return sample, warnings
    lines = sample.line_numbers
    kept = replace(sample, lines=lines).take(np.flatnonzero(~lost))
    return kept, warnings + left_out_rows(lines[lost])


def _without_coded_labels(sample: Sample, no_data: NoData) -> tuple[Sample, list[str]]:
    places = [place for place, label in enumerate(sample.classes) if no_data.is_code(label)]
    if not places:
        return sample, []
    labels = listed(sample.classes[place] for place in places)
    warning = f"The label {labels} is a code for no data, so its rows count as unlabelled."
    return sample.hiding(np.flatnonzero(np.isin(sample.y, places))), [warning]


def measurement_gaps(X: Floats, categories: Sequence[int]) -> Booleans:
    """In a category, a gap is a level like any other."""
    gaps = np.isnan(X)
    gaps[:, list(categories)] = False
    return gaps


def unusable(gaps: Booleans, rule: GapRule) -> Booleans:
    """Of (n, d) gaps, the rows that the steps leave incomplete."""
    return np.asarray(gaps.all(axis=1) if rule.impute else gaps.any(axis=1))


def learning_steps(outline: Outline, options: ProjectionOptions) -> list[type[Step]]:
    """Those that a fit will have after `NoData`."""
    wanted = [kind for kind in STEPS if kind is not NoData and kind.is_wanted(outline, options)]
    named = {kind.name: kind for kind in wanted}
    in_order = (named[name] for name in options.preparations)
    return [next(in_order) if kind.name in options.preparations else kind for kind in wanted]


def prepared_outline(outline: Outline, options: ProjectionOptions) -> Outline:
    """As wide as the steps may make the table. Its features then have stand-in names."""
    measured = len(outline.features) - len(outline.levels)
    for kind in learning_steps(outline, options):
        if measured < kind.fewest_columns and options.prepare != "auto":
            detail = (
                f"`{kind.name}` needs at least {counted(kind.fewest_columns, 'column')} of "
                f"measurements, and the table has {measured}. Leave it out of `prepare`."
            )
            raise InvalidInput("invalid_option", detail)
        if (width := kind.width(outline, options)) != len(outline.features):
            outline = replace(outline, features=numbered_features(width))
    return outline


def prepare(raw: Sample, options: ProjectionOptions) -> Prepared:
    """For `usable_rows`. The steps learn from the labelled rows, and are applied to all."""
    rows = np.flatnonzero(raw.y != UNLABELLED)
    steps: list[Step] = [NoData.fit(raw, rows, options)]
    sample = raw
    for kind in learning_steps(raw.outline(), options):
        steps.append(kind.fit(sample, rows, options))
        sample = passed_through(steps[-1:], sample)
    return Prepared(**vars(sample), raw=raw, steps=tuple(steps), options=options)


def prepare_scene(scene: Sample, inherited: Sequence[Step]) -> tuple[Sample, tuple[Step, ...]]:
    """A new scene through its source's steps, and those steps as all its rows have changed them."""
    rows = scene.weighted_rows
    later = list(inherited[1:])
    if scene.gaps.impute and not any(isinstance(step, Imputing) for step in later):
        logs = any(isinstance(step, Logarithm) for step in later)
        place = sum(isinstance(step, Indicators) for step in later)
        imputing = (Undetected if logs else Imputing).of(passed_through(later[:place], scene), rows)
        later.insert(place, imputing)
    steps: list[Step] = [NoData(scene.gaps.codes)]
    for step in later:
        steps.append(step.carried(scene, rows))
        scene = passed_through(steps[-1:], scene)
    return scene, tuple(steps)


def passed_through(steps: Sequence[Step], sample: Sample) -> Sample:
    for step in steps:
        features = step.output_features(sample.features)
        levels = step.output_levels(sample)
        sample = replace(sample, X=step.apply(sample.X), features=features, levels=levels)
    return sample
