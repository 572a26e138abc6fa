"""`mlse` and `mlest` as methods: what they refuse, what they cost, and the Model they give."""

from dataclasses import replace
from itertools import compress
from typing import get_args

import numpy as np

from fisherlens.core.data.sample import Outline, Sample
from fisherlens.core.errors import InvalidInput
from fisherlens.core.evaluation.build import build_model
from fisherlens.core.evaluation.calibration import likely_error, power_for_error
from fisherlens.core.methods.adaptation import source_classes
from fisherlens.core.methods.adaptation.carried import (
    carried_covariances,
    carried_original,
    carried_scale,
)
from fisherlens.core.methods.adaptation.choice import Choice, choose
from fisherlens.core.methods.adaptation.evidence import may_harm
from fisherlens.core.methods.adaptation.family import Rule
from fisherlens.core.methods.adaptation.mixture import expect, without_strays
from fisherlens.core.methods.adaptation.plans import TRIAL, Adapter, Effort
from fisherlens.core.methods.adaptation.scene import Scene, check_names
from fisherlens.core.methods.base import Adaptation
from fisherlens.core.model.decision import classify, log_posteriors
from fisherlens.core.model.gaussians import Gaussians
from fisherlens.core.model.model import Model
from fisherlens.core.numerics.arrays import Floats
from fisherlens.core.options.adaptation import MlestOptions, MlseOptions, Part
from fisherlens.core.progress import Observer
from fisherlens.core.result import AdaptationDetails, Score
from fisherlens.core.training.fit import Fit
from fisherlens.core.wording import listed


def check(options: MlseOptions | MlestOptions, outline: Outline, source: Model) -> None:
    check_names(outline, source)
    if not outline.n_samples:
        raise InvalidInput("no_rows", "The new scene has no rows: give at least one.")
    source_classes.check_covariances(source, options)
    if not isinstance(options, MlestOptions):
        return
    d, k = source.W.shape
    n = outline.n_samples
    if options.form == "diagonal" and source.original is None:
        raise InvalidInput(
            "invalid_option",
            f"form 'diagonal' needs the source's classes in its features, which a source of {d} "
            f"features and {len(source.classes)} classes is too large to keep. "
            "Set form to 'shift' or 'full'.",
        )
    if options.form == "full" and n <= k:
        raise InvalidInput(
            "too_few_rows",
            f"form 'full' needs more rows than the source's {k} components, and there are {n}. "
            "Give more rows, or set form to 'shift'.",
        )


def memory(options: MlseOptions | MlestOptions, outline: Outline) -> int:
    """The source is not known here, so it is taken to have up to 16 components."""
    n = outline.n_samples
    d = len(outline.features)
    k = min(d, 16)
    sampled = min(n, 2 * (options.max_rows or 100_000))
    in_features = 4 * sampled * d if isinstance(options, MlestOptions) and d <= 256 else 0
    return 8 * (n * (3 * k + 12) + 3 * d * k + in_features) + 96 * 2**20


def fit(
    sample: Sample, options: MlseOptions | MlestOptions, source: Model, observer: Observer
) -> Model:
    classes, pooling = source_classes.projected_classes(source, options)
    adapter = Adapter(source, options, classes)
    whole = Scene.of(sample, source)
    scene = without_strays(classes, whole) if adapter.cautious else whole
    choice = choose(adapter, scene, observer)
    if choice.held_out:
        observer.phase("fitting")
    usual_tol = 1e-12 if options.shrinkage == 0 else 1e-8 * source.W.shape[1] ** 2
    tol = usual_tol if options.tol is None else options.tol
    effort = Effort(options.max_rows, options.max_iter, tol)
    rule, optimum, shrinkage = adapter.carry_out(choice.plan, scene, effort, observer)
    if choice.plan.basis == "source":
        classes = source.gaussians
        pooling = source.result.pooling or float(source.gaussians.shared)
    elif choice.held_out:
        sampled = rule.view(source, scene.thinned(TRIAL.rows or len(scene)))
        rule = _calibrated(rule, sampled, choice.held_out.after)
    details, warnings = _effects(adapter, choice, rule, whole, scene)
    if details.changed_predictions:
        warnings += _doubts(adapter, choice, rule, scene)
    fitted = Fit(
        W=rule.W,
        center=rule.center,
        gaussians=rule.gaussians,
        class_covariances=carried_covariances(source, rule),
        optimum=optimum,
        shrinkage=shrinkage,
        pooling=pooling,
        details=(details,),
        validation=choice.validation,
        warnings=[*choice.warnings, *warnings],
    )
    return build_model(
        options.method,
        fitted,
        features=source.features,
        steps=source.steps,
        classes=source.classes,
        ranking=source.result.feature_ranking,
        counts=source.counts,
        scale=carried_scale(source, rule),
        original=carried_original(source, classes, rule),
    )


def _calibrated(rule: Rule, scene: Scene, held_out: Score) -> Rule:
    """Softens the probabilities until they imply the held-out error. No label changes."""
    classes = rule.gaussians
    scores = log_posteriors(classes, classes.log_likelihoods(scene.rows))
    error = likely_error(held_out.error, held_out.n_samples)
    power = power_for_error(scores, scene.weights / scene.total, error)
    softer = replace(
        classes, calibration=power * classes.calibration, prior_power=power * classes.prior_power
    )
    return replace(rule, gaussians=softer)


def _effects(
    adapter: Adapter, choice: Choice, rule: Rule, whole: Scene, scene: Scene
) -> tuple[AdaptationDetails, list[str]]:
    """Over all rows, also where the estimate came from a sample. `scene` lacks the strays."""
    source = adapter.source
    before = classify(source.gaussians, whole.rows)
    if rule.W is not source.W:
        whole = whole.through(rule.W, rule.center)
        scene = whole.take(np.searchsorted(whole.index, scene.index))
    after = classify(rule.gaussians, whole.rows)
    totals = _class_totals(adapter, choice, rule.gaussians, scene)
    warnings = _scene_warnings(source, len(whole), scene, totals)
    change = rule.change
    shares = (totals / scene.total).round(12).tolist()
    details = AdaptationDetails(
        basis=choice.plan.basis,
        estimate=None if change else [part for part in get_args(Part) if part in rule.free],
        form=change.form if change else None,
        space=change.space if change else None,
        A=change.A.tolist() if change else None,
        b=change.b.tolist() if change else None,
        proportions=dict(zip(source.classes, shares, strict=True)),
        changed_predictions=int((before != after).sum()),
        changed_share=float((before != after).mean()),
        held_out=choice.held_out,
    )
    return details, warnings


def _class_totals(adapter: Adapter, choice: Choice, mixture: Gaussians, scene: Scene) -> Floats:
    """The defaults hold the priors back for the predictions' sake, which must not bias these."""
    if adapter.cautious and adapter.automatic and choice.plan.basis != "source":
        totals = expect(mixture, scene.thinned(TRIAL.rows or len(scene)), scatter=False).totals
        mixture = replace(mixture, priors=totals / scene.total)
    return expect(mixture, scene, scatter=False).totals


def _doubts(adapter: Adapter, choice: Choice, rule: Rule, scene: Scene) -> list[str]:
    if held_out := choice.held_out:
        if held_out.after.error > held_out.before.error:
            return ["On the held-out labelled rows, the source did better than this fit."]
    elif adapter.cautious and not adapter.automatic and may_harm(adapter, rule, scene):
        return [
            "The new rows give no good evidence for the change that was asked for, so it may do "
            "harm. Label a few rows of each class to find out."
        ]
    return []


def _scene_warnings(source: Model, n: int, scene: Scene, totals: Floats) -> list[str]:
    warnings = []
    if strays := n - len(scene):
        warnings.append(
            f"{strays:,} of {n:,} rows lie far from every class, as cloud or a fill value would. "
            "They were left out of the estimates and the proportions."
        )
    if (totals < 1).any() and scene.total >= 10 * len(totals):
        absent = listed(compress(source.classes, totals < 1))
        warnings.append(f"The new rows seem to hold none of class {absent}.")
    return warnings


ADAPTATION = Adaptation(fit, check, memory)
