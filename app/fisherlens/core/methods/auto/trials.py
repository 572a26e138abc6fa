"""The cross-validated error of one candidate after another, all on the same folds."""

import math
from dataclasses import dataclass
from itertools import islice
from typing import Any

import numpy as np

from fisherlens.core.errors import InvalidInput
from fisherlens.core.evaluation.folds import Folds, split
from fisherlens.core.evaluation.validation import effective_size
from fisherlens.core.methods.fisher.method import fit_lda
from fisherlens.core.methods.min_error.method import ViewFinder
from fisherlens.core.methods.min_error.starts import FEW_COMPONENTS, count_starts
from fisherlens.core.model.decision import classify
from fisherlens.core.model.gaussians import Gaussians
from fisherlens.core.model.scoring import weights_at_priors
from fisherlens.core.numerics.arrays import Floats, Integers
from fisherlens.core.options.fisher import LdaOptions
from fisherlens.core.options.min_error import MinErrorOptions
from fisherlens.core.progress import SILENT, Observer
from fisherlens.core.training.statistics import effective_rows
from fisherlens.core.training.training import Training
from fisherlens.core.training.whitening import Whitened

type CandidateOptions = LdaOptions | MinErrorOptions

_FOLDS = 5
_ENOUGH_HELD = 2000  # rows: a standard error of about one point at worst
# Candidates differ by far more than the last iterations and starts would gain.
_ROUGH = {"tol": 0.03, "max_iter": 30, "restarts": 3}
_ROUGHER = {"tol": 0.03, "max_iter": 10, "restarts": 1}  # many components start near their best


@dataclass(frozen=True, eq=False)
class Trial:
    settings: CandidateOptions
    k: int
    error: float
    standard_error: float
    losses: Floats  # each held-out row's part in `error`


def distinguishing(settings: CandidateOptions) -> dict[str, Any]:
    """The options that a candidate does not leave at their defaults."""
    return settings.model_dump(exclude_defaults=True, exclude={"priors", "seed"})


def title(settings: CandidateOptions, k: int) -> str:
    options = "".join(f", {name} {value}" for name, value in distinguishing(settings).items())
    return f"{settings.method}, n_components {k}{options}"


class Trials:
    """`done` lists the candidates so far. One that some fold cannot fit is left out."""

    def __init__(self, whitened: Whitened, base: MinErrorOptions, observer: Observer) -> None:
        training = whitened.training
        sample = whitened.training.sample
        self.observer = observer
        self.done: list[Trial] = []
        folds = Folds.deal(training, _FOLDS, base.seed)
        parts = split(training, folds, per_class=False)
        rows = effective_rows(whitened.priors, training.rows.counts)
        needed = folds_needed(rows, grouped=sample.groups is not None)
        try:
            self.folds = [_Fold(*part) for part in islice(parts, needed)]
        except InvalidInput:
            self.folds = []
        held = np.concatenate([np.empty(0, np.intp), *(fold.held for fold in self.folds)])
        self.y = sample.y[held]
        self.units = folds.units_of(held)
        weights = sample.weights_of(held)
        self.weights = weights_at_priors(self.y, weights, whitened.priors)
        self.row = float(self.weights @ self.weights)  # the weight of a typical held-out row

    def run(self, settings: CandidateOptions, k: int) -> Trial | None:
        known = (trial for trial in self.done if (trial.settings, trial.k) == (settings, k))
        if (trial := next(known, None)) or not self.folds:
            return trial
        self.observer.phase(f"trying {title(settings, k)}")
        if trial := self.measure(settings, k):
            self.observer.step(len(self.done), trial.error)
            self.done.append(trial)
        return trial

    def measure(self, settings: CandidateOptions, k: int) -> Trial | None:
        """A trial that does not become a candidate."""
        if not self.folds:
            return None
        try:
            predicted = np.concatenate([fold.predict(settings, k) for fold in self.folds])
        except InvalidInput:
            return None
        misses = predicted != self.y
        losses = self.weights * misses
        error = min(round(float(losses.sum()), 12), 1.0)  # so that equal counts tie
        size = effective_size(misses, self.weights, self.units)
        return Trial(settings, k, error, math.sqrt(error * (1 - error) / size), losses)


def folds_needed(rows: float, *, grouped: bool) -> int:
    """Of many independent rows, a fold or two tell as much as is needed."""
    return _FOLDS if grouped else min(math.ceil(_FOLDS * _ENOUGH_HELD / max(rows, 1)), _FOLDS)


class _Fold:
    """A training set and its held-out rows, with the work that candidates share."""

    def __init__(self, training: Training, held: Integers) -> None:
        self.training = training
        self.held = held
        self._finder: dict[float | str, ViewFinder] = {}  # only the latest: it holds rows
        self._fisher: dict[float | str, tuple[Gaussians, Floats]] = {}

    def predict(self, settings: CandidateOptions, k: int) -> Integers:
        """A fold that has fewer than k directions uses those it has."""
        if isinstance(settings, LdaOptions):
            classes, Y = self._fisher_view(settings, k)
        else:
            classes, Y = self._min_error_view(settings, min(k, self.training.coordinates.rank))
        return classify(classes, Y)

    def _fisher_view(self, settings: LdaOptions, k: int) -> tuple[Gaussians, Floats]:
        """Fisher's components are nested, so one fit serves every k."""
        if settings.shrinkage not in self._fisher:
            view = fit_lda(self.training, settings, SILENT)
            Y = view.project(self.training.sample.X, self.held)
            self._fisher[settings.shrinkage] = view.gaussians, Y
        whole, Y = self._fisher[settings.shrinkage]
        return Gaussians(whole.priors, whole.means[:, :k], whole.covariances[:, :k, :k]), Y[:, :k]

    def _min_error_view(self, settings: MinErrorOptions, k: int) -> tuple[Gaussians, Floats]:
        if settings.shrinkage not in self._finder:
            self._finder = {settings.shrinkage: ViewFinder(self.training, settings)}
        finder = self._finder[settings.shrinkage]
        effort = _ROUGH if k <= FEW_COMPONENTS else _ROUGHER
        usual = count_starts(finder.whitened, k, finder.pooling(settings, k))
        changes = effort | {"n_components": k, "restarts": min(usual, effort["restarts"])}
        view = finder.find(settings.model_copy(update=changes), SILENT)
        return view.gaussians, view.project(self.training.sample.X, self.held)
