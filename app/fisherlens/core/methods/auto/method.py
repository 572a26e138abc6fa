"""`auto`: the method, regularisation and k that cross-validation favours.

The error that picked the winner flatters it. The result's `validation` is that of this whole
search, which is run again inside each outer fold like any other method's fit.
"""

from dataclasses import replace
from functools import partial

from fisherlens.core.data.sample import Outline
from fisherlens.core.methods.auto.search import Search
from fisherlens.core.methods.auto.trials import (
    CandidateOptions,
    Trial,
    Trials,
    distinguishing,
    folds_needed,
    title,
)
from fisherlens.core.methods.base import Supervised
from fisherlens.core.methods.fisher.method import fit_lda
from fisherlens.core.methods.memory import dimensions, working_memory
from fisherlens.core.methods.min_error import method as min_error
from fisherlens.core.methods.min_error.starts import FEW_COMPONENTS
from fisherlens.core.options.auto import AutoOptions
from fisherlens.core.options.fisher import LdaOptions
from fisherlens.core.options.min_error import MinErrorOptions
from fisherlens.core.progress import SILENT, Observer
from fisherlens.core.result import AutoDetails, Candidate
from fisherlens.core.training.fit import Fit, count_components
from fisherlens.core.training.training import Training, has_few_rows
from fisherlens.core.training.whitening import Whitened

_FINAL_STARTS = 12
_UNCHOSEN = (
    "There are too few rows or groups to compare candidates on held-out rows, "
    "so this is min-error with its defaults."
)


def fit_auto(training: Training, options: AutoOptions, observer: Observer) -> Fit:
    base = _min_error_options(options)
    finder = min_error.ViewFinder(training, base)
    k = count_components(finder.whitened, options.n_components)
    winner, trials = _compare(finder, base, options.n_components, observer)
    settings = base if winner is None else _thorough(winner, finder)
    k = k if winner is None else winner.k
    observer.phase(f"fitting {title(settings, k)}")
    final = settings.model_copy(update={"n_components": k})
    if isinstance(final, LdaOptions):
        fitted = fit_lda(training, final, SILENT)
    else:
        if final.shrinkage != base.shrinkage:
            finder = min_error.ViewFinder(training, final)
        fitted = finder.fit(final, SILENT)
    candidates = [_describe(trial, settings if trial is winner else None) for trial in trials]
    fitted = replace(
        fitted,
        details=(*fitted.details, AutoDetails(candidates=candidates)),
        repeat=partial(_fit_candidate, base if winner is None else winner.settings, k),
    )
    return fitted.warning(_UNCHOSEN) if winner is None else fitted


def _fit_candidate(settings: CandidateOptions, k: int, training: Training) -> Fit:
    """A fold may have fewer than k directions."""
    if isinstance(settings, LdaOptions):
        found = len(Whitened(training, settings).discriminants[1])
        return fit_lda(
            training, settings.model_copy(update={"n_components": min(k, found)}), SILENT
        )
    settings = settings.model_copy(update={"n_components": min(k, training.coordinates.rank)})
    return min_error.ViewFinder(training, settings).find(settings, SILENT)


def _min_error_options(options: AutoOptions) -> MinErrorOptions:
    return MinErrorOptions(**options.model_dump(include={"shrinkage", "pooling", "priors", "seed"}))


def _compare(
    finder: min_error.ViewFinder, base: MinErrorOptions, k: int | None, observer: Observer
) -> tuple[Trial | None, list[Trial]]:
    """A function of its own, so that the folds are freed before the last fit."""
    training = finder.whitened.training
    trials = Trials(finder.whitened, base, observer)
    search = Search(trials, finder, base)
    few_rows = has_few_rows(len(training.rows.index), len(training.sample.features))
    return search.fewest(few_rows=few_rows) if k is None else search.at(k), trials.done


def _thorough(winner: Trial, finder: min_error.ViewFinder) -> CandidateOptions:
    """More starts than min-error makes alone, where it has many minima to choose from."""
    crowded = winner.k <= FEW_COMPONENTS and winner.k < len(finder.whitened.discriminants[1])
    if crowded and isinstance(winner.settings, MinErrorOptions):
        return winner.settings.model_copy(update={"restarts": _FINAL_STARTS})
    return winner.settings


def _describe(trial: Trial, chosen: CandidateOptions | None) -> Candidate:
    return Candidate(
        method=trial.settings.method,
        n_components=trial.k,
        options=distinguishing(chosen or trial.settings),
        error=trial.error,
        standard_error=trial.standard_error,
        chosen=chosen is not None,
    )


def _memory(options: AutoOptions, outline: Outline) -> int:
    """Every fold keeps its statistics and whitened rows while the candidates take turns."""
    n, _, _, r, k = dimensions(options, outline)
    widest = options.n_components or min(2 * k + 4, r, 32)
    base = _min_error_options(options).model_copy(update={"n_components": widest, "cv": 0})
    fold = working_memory(base, outline, per_class=False) + min_error.memory(base, outline)
    rows = n if options.priors == "empirical" else min(outline.counts.values(), default=n)
    folds = folds_needed(rows, grouped=outline.n_groups is not None)
    held = n * folds // 5
    return (folds + 1) * fold + 8 * held * (3 * k + 40)  # Fisher's views, and each trial's losses


AUTO = Supervised(fit_auto, per_class=False, memory=_memory, uses_rows=True)
