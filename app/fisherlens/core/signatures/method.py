"""`mlse` and `mlest` as methods: what they refuse, what they cost, and the Model they give."""

from dataclasses import replace
from itertools import compress
from typing import Any

import numpy as np

from fisherlens.core.arrays import Floats
from fisherlens.core.describing import build_model
from fisherlens.core.errors import InvalidInput
from fisherlens.core.gaussians import Gaussians
from fisherlens.core.methods.base import Adaptation
from fisherlens.core.model import Model
from fisherlens.core.options.signatures import MlestOptions, MlseOptions
from fisherlens.core.progress import Observer
from fisherlens.core.projection import Projection
from fisherlens.core.sample import Outline, Sample
from fisherlens.core.signatures import origin
from fisherlens.core.signatures.choice import choose, classify, misleads
from fisherlens.core.signatures.family import blend
from fisherlens.core.signatures.mixture import expect, without_strays
from fisherlens.core.signatures.plans import Adapter, Effort
from fisherlens.core.signatures.scene import Scene, check_names
from fisherlens.core.wording import listed


def check(options: MlseOptions | MlestOptions, outline: Outline, source: Model) -> None:
    check_names(outline, source)
    if not outline.n_samples:
        raise InvalidInput("no_rows", "The new scene has no rows: give at least one.")
    origin.check_covariances(source, options)
    if not isinstance(options, MlestOptions):
        return
    (d, k), n = source.W.shape, outline.n_samples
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
    """The source is not known here, so it is taken to have up to 32 components."""
    n, d = outline.n_samples, len(outline.features)
    k = min(d, 32)
    sampled = min(n, 2 * (options.max_rows or 100_000))
    in_features = 4 * sampled * d if isinstance(options, MlestOptions) and d <= 256 else 0
    return 8 * (n * (3 * k + 12) + 3 * d * k + in_features) + 96 * 2**20


def fit(
    sample: Sample, options: MlseOptions | MlestOptions, source: Model, observer: Observer
) -> Model:
    classes, pooling = origin.projected_classes(source, options)
    adapter, whole = Adapter(source, options, classes), Scene.of(sample, source)
    scene = without_strays(classes, whole) if adapter.cautious else whole
    choice = choose(adapter, scene, sample.groups, observer)
    if choice.fields:
        observer.phase("fitting")
    effort = Effort(options.max_rows, options.max_iter, options.tol)
    projection = adapter.carry_out(choice.plan, scene, effort, observer)
    if choice.plan.basis == "source":
        classes, pooling = source.gaussians, source.result.pooling or 1.0
    gaussians = projection.gaussians
    fields = {"pooling": pooling} | choice.fields | _effects(source, whole, scene, projection)
    warnings = choice.warnings + _warnings(adapter, len(whole), scene, projection, fields)
    gains = np.diag(projection.fields["A"]) if choice.plan.form == "diagonal" else None
    return build_model(
        options.method,
        replace(
            projection,
            class_covariances=source.class_covariances
            if gaussians.shared
            else gaussians.covariances,
            fields=projection.fields | fields,
            warnings=warnings,
        ),
        features=source.features,
        classes=source.classes,
        counts=source.counts,
        scale=source.scale if gains is None else source.scale * gains,
        original=_original(source, classes, projection, gains),
    )


def _effects(source: Model, whole: Scene, scene: Scene, projection: Projection) -> dict[str, Any]:
    """Over all rows, also where the estimate came from a sample of them."""
    moved = whole
    if projection.W is not source.W:
        moved = whole.through(projection.W, projection.center)
        scene = moved.take(np.searchsorted(whole.index, scene.index))
    changed = classify(source.gaussians, whole.rows) != classify(projection.gaussians, moved.rows)
    shares = expect(projection.gaussians, scene, scatter=False).totals / scene.total
    return {
        "proportions": dict(zip(source.classes, shares.round(12).tolist(), strict=True)),
        "changed_predictions": int(changed.sum()),
        "changed_share": float(changed.mean()),
    }


def _warnings(
    adapter: Adapter, n: int, scene: Scene, projection: Projection, fields: dict[str, Any]
) -> list[str]:
    warnings = []
    if strays := n - len(scene):
        warnings.append(
            f"{strays:,} of {n:,} rows lie far from every class, as cloud or a fill value would. "
            "They were left out of the estimates and the proportions."
        )
    shares = np.array(list(fields["proportions"].values()))
    if (empty := shares * scene.total < 1).any() and scene.total >= 10 * len(shares):
        absent = listed(compress(adapter.source.classes, empty))
        warnings.append(f"The new rows seem to hold none of class {absent}.")
    held_out = fields.get("held_out")
    if held_out and held_out["after"]["error"] > held_out["before"]["error"]:
        if projection.fields["basis"] != "source":
            warnings.append("On the held-out labelled rows, the source did better than this fit.")
    elif not held_out and not adapter.automatic and misleads(adapter, scene, projection):
        warnings.append(
            "Many predictions changed, yet the adapted classes describe the new rows badly, so "
            "the change may do harm. Label a few rows of each class to find out."
        )
    return warnings


def _original(
    source: Model, before: Gaussians, projection: Projection, gains: Floats | None
) -> Gaussians | None:
    """The classes in the new scene's features, so that the result can be a source in its turn."""
    known, after = source.original, projection.gaussians
    if known is None:
        return None
    if gains is not None:
        means = (known.means - source.center) * gains + projection.center
        return Gaussians(after.priors, means, known.covariances * np.outer(gains, gains))
    # A change in the projection is spread over the features by their regression on it.
    W = source.W
    cross = blend(known.priors, known.covariances) @ W
    lift = cross @ np.linalg.pinv(W.T @ cross, hermitian=True)
    stretches = np.linalg.solve(after.whiteners.mT, before.whiteners.mT) - np.eye(W.shape[1])
    maps = np.eye(len(W)) + lift @ stretches @ W.T
    means = known.means + (after.means - before.means) @ lift.T
    return Gaussians(after.priors, means, maps @ known.covariances @ maps.mT)


ADAPTATION = Adaptation(fit, check, memory)
