"""Which plan to follow: by held-out error where rows are labelled, and else by evidence."""

from dataclasses import dataclass, field

import numpy as np

from fisherlens.core.data.sample import Sample
from fisherlens.core.errors import InvalidInput
from fisherlens.core.evaluation.cross_validation import out_of_fold
from fisherlens.core.evaluation.folds import Folds
from fisherlens.core.evaluation.validation import describe
from fisherlens.core.methods.adaptation.evidence import best_form, by_evidence, may_harm
from fisherlens.core.methods.adaptation.plans import TRIAL, Adapter, Plan
from fisherlens.core.methods.adaptation.scene import Scene
from fisherlens.core.model.decision import classify
from fisherlens.core.model.scoring import compare
from fisherlens.core.numerics.arrays import Integers
from fisherlens.core.options.adaptation import MlestOptions
from fisherlens.core.progress import Observer
from fisherlens.core.result import HeldOut, Validation
from fisherlens.core.training.training import labelled, make_training

_FEWEST_HELD_OUT = 4


@dataclass(frozen=True)
class Choice:
    plan: Plan
    warnings: list[str] = field(default_factory=list)
    held_out: HeldOut | None = None
    validation: Validation | None = None


def choose(adapter: Adapter, scene: Scene, observer: Observer) -> Choice:
    if adapter.cautious and adapter.automatic and not len(scene.known):
        return Choice(*by_evidence(adapter, scene))
    trial = scene.thinned(TRIAL.rows or len(scene))
    plans = _plans(adapter, trial)
    folds = _folds(adapter, trial)
    if folds is not None:
        return _by_held_out_error(adapter, trial, plans, folds, observer)
    unjudged = "There is no held-out error: too few rows are labelled. Label two or more a class."
    warnings = [unjudged] if len(scene.known) and adapter.options.cv else []
    boldest = next(plan for plan in plans if plan.basis == "all rows")
    if boldest == plans[0]:
        return Choice(boldest, warnings)
    rule = adapter.carry_out(boldest, trial, TRIAL).rule
    return Choice(plans[0] if may_harm(adapter, rule, trial) else boldest, warnings)


def _plans(adapter: Adapter, scene: Scene) -> list[Plan]:
    """In order of preference. What the options settle is not chosen again."""
    options = adapter.options
    form = None
    if isinstance(options, MlestOptions):
        form = best_form(adapter, scene) if options.form == "auto" else options.form
    plans = [Plan("all rows", form)]
    if not adapter.cautious:
        return plans
    if len(scene.known) and adapter.moves_classes:
        plans.insert(0, Plan("labelled rows", form))
        if form and adapter.automatic and len(scene.known) > 2 * scene.rows.shape[1]:
            plans.append(Plan("labelled rows", "full"))
    return [*plans, Plan("source")] if adapter.automatic else plans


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
    source = adapter.source

    def by_each_plan(held: Integers) -> Integers:
        rest = scene.hiding(held)  # a held-out row stays in the scene, without its label
        rules = (adapter.carry_out(plan, rest, TRIAL).rule for plan in plans)
        unseen = scene.take(held)
        found = [classify(rule.gaussians, rule.view(source, unseen).rows) for rule in rules]
        return np.column_stack(found)

    predicted = out_of_fold(folds, map(by_each_plan, folds.each), observer)
    held = scene.take(folds.held_out)
    losses = (predicted != held.labels[:, None]) * held.weights[:, None]
    # The winner's own score is flattered by its winning, so the other folds choose for each fold.
    after = np.empty(len(held), np.intp)
    for rows in folds.each:
        inside = np.isin(folds.held_out, rows)
        after[inside] = predicted[inside, losses[~inside].sum(axis=0).argmin()]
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
