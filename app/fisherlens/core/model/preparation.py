"""Fits a model's steps to a sample, and passes the sample through them."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from fisherlens.core.data.inputs import refuse_cell
from fisherlens.core.data.sample import UNLABELLED, GapRule, Outline, Sample
from fisherlens.core.model.steps.base import Step
from fisherlens.core.model.steps.no_data import NoData
from fisherlens.core.model.steps.registry import STEPS
from fisherlens.core.numerics.arrays import Booleans, Integers
from fisherlens.core.options.base import Options
from fisherlens.core.wording import left_out_rows


@dataclass(frozen=True, kw_only=True)
class Prepared(Sample):
    """A sample as W sees it."""

    raw: Sample
    steps: tuple[Step, ...]
    options: Options

    def hiding(self, rows: Integers) -> "Prepared":
        """The steps are fitted again, so that no fold learns from the rows that it holds out."""
        return prepare(self.raw.hiding(rows), self.options)


def usable_rows(sample: Sample, *, refuse_gaps: bool = False) -> tuple[Sample, list[str]]:
    """The sample with NaN for its codes, less the rows whose gaps stay; and a warning of those.

    So `NoData` is applied to training rows here, once for all folds: it learns nothing from them.
    """
    no_data = NoData(sample.gaps.codes)
    if no_data.is_complete(sample.X):
        return sample, []
    X = no_data.apply(sample.X)
    gaps = np.isnan(X)
    refuse_cell(X, np.isinf(X), "Give a number, or list it in missing_values.")
    if refuse_gaps:
        remedy = "That marks a gap: set missing to 'drop_rows' or 'impute', or give a number."
        refuse_cell(sample.X, gaps, remedy)
    lost = unusable(gaps, sample.gaps)
    sample = replace(sample, X=X)
    if not lost.any():
        return sample, []
    lines = sample.line_numbers
    return replace(sample, lines=lines).take(np.flatnonzero(~lost)), left_out_rows(lines[lost])


def unusable(gaps: Booleans, rule: GapRule) -> Booleans:
    """Of (n, d) gaps, the rows that the steps leave incomplete."""
    return np.asarray(gaps.all(axis=1) if rule.impute else gaps.any(axis=1))


def learning_steps(outline: Outline, options: Options) -> list[type[Step]]:
    """Those that a fit will have after `NoData`."""
    return [kind for kind in STEPS if kind is not NoData and kind.is_wanted(outline, options)]


def prepare(sample: Sample, options: Options) -> Prepared:
    """For `usable_rows`. The steps learn from the labelled rows, and are applied to all."""
    return _prepared(sample, options, np.flatnonzero(sample.y != UNLABELLED), ())


def prepare_scene(scene: Sample, options: Options, inherited: Sequence[Step]) -> Prepared:
    """The same for a new scene, whose rows all count, by way of its source's steps."""
    rows = np.arange(len(scene.y)) if scene.weights is None else np.flatnonzero(scene.weights)
    return _prepared(scene, options, rows, inherited)


def _prepared(raw: Sample, options: Options, rows: Integers, inherited: Sequence[Step]) -> Prepared:
    wanted = learning_steps(raw.outline(), options)
    known = {type(step): step for step in inherited if not isinstance(step, NoData)}
    steps: list[Step] = [NoData.fit(raw, rows, options)]
    sample = raw
    for kind in STEPS:
        if kind in known:
            steps.append(known[kind].carried(sample, rows))
        elif kind in wanted:
            steps.append(kind.fit(sample, rows, options))
        else:
            continue
        sample = passed_through(steps[-1:], sample)
    return Prepared(**vars(sample), raw=raw, steps=tuple(steps), options=options)


def passed_through(steps: Sequence[Step], sample: Sample) -> Sample:
    for step in steps:
        features = step.output_features(sample.features)
        sample = replace(sample, X=step.apply(sample.X), features=features)
    return sample
