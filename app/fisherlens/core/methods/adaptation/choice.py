"""Which plan to follow: by held-out error where rows are labelled, and else by caution."""

from dataclasses import dataclass, field

import numpy as np

from fisherlens.core.data.sample import Sample
from fisherlens.core.errors import InvalidInput
from fisherlens.core.evaluation.cross_validation import out_of_fold
from fisherlens.core.evaluation.folds import Folds
from fisherlens.core.evaluation.validation import describe
from fisherlens.core.methods.adaptation.gains import Bands
from fisherlens.core.methods.adaptation.mixture import nearest_distances
from fisherlens.core.methods.adaptation.plans import Adapter, Effort, Plan
from fisherlens.core.methods.adaptation.scene import Scene
from fisherlens.core.methods.adaptation.source_classes import has_few_rows
from fisherlens.core.model.decision import classify
from fisherlens.core.model.gaussians import Gaussians
from fisherlens.core.model.model import Model
from fisherlens.core.model.scoring import compare
from fisherlens.core.numerics.arrays import Integers
from fisherlens.core.options.adaptation import Form, MlestOptions
from fisherlens.core.progress import Observer
from fisherlens.core.result import HeldOut, Validation
from fisherlens.core.training.training import labelled, make_training

_TRIAL = Effort(rows=2000, max_iter=25, tol=1e-3)
_FEWEST_HELD_OUT = 4
_ROWS_FOR_GAINS = 50
_SOURCE_ROWS_FOR_GAINS = 4  # for each class and feature
_GROSS_GAIN = 1.5
_MISFIT = 3.0  # mean squared distance to the closest class, by dimension
_MISFIT_OF_HEAP = 1.5
_MANY_CHANGES = 0.15


@dataclass(frozen=True)
class Choice:
    plan: Plan
    warnings: list[str] = field(default_factory=list)
    held_out: HeldOut | None = None
    validation: Validation | None = None


def choose(adapter: Adapter, scene: Scene, observer: Observer) -> Choice:
    trial = scene.thinned(_TRIAL.rows or len(scene))
    plans = _plans(adapter, trial)
    folds = _folds(adapter, trial)
    if folds is not None:
        return _by_held_out_error(adapter, trial, plans, folds, observer)
    unjudged = "There is no held-out error: too few rows are labelled. Label two or more a class."
    warnings = [unjudged] if len(scene.known) and adapter.options.cv else []
    boldest = next(plan for plan in plans if plan.basis == "all rows")
    if len(plans) == 1 or not _misleads(adapter, trial, boldest):
        return Choice(boldest, warnings=warnings)
    if len(scene.known):
        return Choice(plans[0], warnings=warnings)
    reason = (
        "The source was left as it is. Even adapted, its classes describe the new rows badly, and "
        "without labels a change is then as likely to harm as to help. Label a few rows of each "
        "class, or set estimate or form to adapt all the same."
    )
    return Choice(Plan("source"), warnings=[reason])


def _misleads(adapter: Adapter, scene: Scene, plan: Plan) -> bool:
    rule = adapter.carry_out(plan, scene, _TRIAL).rule
    moved = scene.through(rule.W, rule.center)
    before = classify(adapter.source.gaussians, scene.rows)
    after = classify(rule.gaussians, moved.rows)
    return is_rash(adapter.source, moved, rule.gaussians, before, after)


def is_rash(
    source: Model, scene: Scene, adapted: Gaussians, before: Integers, after: Integers
) -> bool:
    """Whether many predictions change though the rows still lie far from the adapted classes."""
    if np.average(before != after, weights=scene.weights) <= _MANY_CHANGES:
        return False
    misfit = np.average(nearest_distances(adapted, scene), weights=scene.weights)
    priors = source.gaussians.priors
    was, now = (
        np.abs(np.bincount(labels, scene.weights, len(priors)) / scene.total - priors).sum()
        for labels in (before, after)
    )
    if has_few_rows(source):  # always far, so trust only a change that undoes a heap in one class
        return bool(misfit > _MISFIT and now > was - _MANY_CHANGES)
    # One class laid over the whole scene can fit it fairly well, so a new heap must fit better.
    return bool(misfit > (_MISFIT_OF_HEAP if now > was + 2 * _MANY_CHANGES else _MISFIT))


def _plans(adapter: Adapter, scene: Scene) -> list[Plan]:
    """In order of preference. What the options settle is not chosen again."""
    options = adapter.options
    form = None
    if isinstance(options, MlestOptions):
        form = _natural_form(adapter, scene) if options.form == "auto" else options.form
    plans = [Plan("all rows", form)]
    if not adapter.cautious:
        return plans
    if len(scene.known) and adapter.moves_classes:
        plans.insert(0, Plan("labelled rows", form))
        if form and adapter.automatic and len(scene.known) > 2 * scene.rows.shape[1]:
            plans.append(Plan("labelled rows", "full"))
    return [*plans, Plan("source")] if adapter.automatic else plans


def _natural_form(adapter: Adapter, scene: Scene) -> Form:
    """Gains need each class's covariance in the features, and a poor one misleads them."""
    source = adapter.source
    if source.original is None or len(scene) < _ROWS_FOR_GAINS:
        return "shift"
    bands = Bands.of(scene, source)
    if not bands.used.any():
        return "shift"
    if source.counts.mean() >= _SOURCE_ROWS_FOR_GAINS * len(bands.ratios):
        return "diagonal"
    # A gross change of gain is worth the risk, if undoing it brings the rows to the classes.
    gains = np.ones(len(bands.used))
    gains[bands.used] = bands.ratios
    undone = scene.through(source.W / gains[:, None], bands.origin)
    gross = np.median(np.abs(np.log(bands.ratios))) > np.log(_GROSS_GAIN)
    fits = gross and nearest_distances(adapter.classes, undone).mean() < _MISFIT
    return "diagonal" if fits else "shift"


def _folds(adapter: Adapter, scene: Scene) -> Folds | None:
    """Of the scene's labelled rows; None if too few can be held out to tell anything."""
    options = adapter.options
    if not options.cv or len(scene.known) < _FEWEST_HELD_OUT:
        return None
    groups = scene.sample.groups
    sample = Sample(
        scene.rows,
        scene.labels,
        adapter.source.classes,
        ("",) * scene.rows.shape[1],
        groups=None if groups is None else groups[scene.index],
    )
    try:
        training = make_training(labelled(sample), per_class=False)
    except InvalidInput:  # the labelled rows are all alike
        return None
    folds = Folds.deal(training, options.cv, options.seed)
    return folds if len(folds.held_out) >= max(_FEWEST_HELD_OUT, len(scene.known) / 2) else None


def _by_held_out_error(
    adapter: Adapter, scene: Scene, plans: list[Plan], folds: Folds, observer: Observer
) -> Choice:
    def by_each_plan(held: Integers) -> Integers:
        rest = scene.hiding(held)  # a held-out row stays in the scene, without its label
        rules = (adapter.carry_out(plan, rest, _TRIAL).rule for plan in plans)
        return np.column_stack([rule.classify(scene.take(held)) for rule in rules])

    predicted = out_of_fold(folds, map(by_each_plan, folds.each), observer)
    held = scene.take(folds.held_out)
    losses = (predicted != held.labels[:, None]) * held.weights[:, None]
    # The winner's own score is flattered by its winning, so the other folds choose for each fold.
    after = np.empty(len(held), np.intp)
    for rows in folds.each:
        inside = np.isin(folds.held_out, rows)
        after[inside] = predicted[inside, losses[~inside].sum(axis=0).argmin()]
    source = adapter.source
    before = classify(source.gaussians, held.rows)
    held_out = HeldOut(
        folds=len(folds.each),
        before=compare(held.labels, before, source.classes, held.weights),
        after=compare(held.labels, after, source.classes, held.weights),
    )
    validation = describe(folds, held.labels, after, source.classes, held.weights)
    plan = plans[losses.sum(axis=0).argmin()]
    kept = "The source was left as it is: no adaptation did as well on the held-out labelled rows."
    return Choice(plan, [kept] if plan.basis == "source" else [], held_out, validation)
