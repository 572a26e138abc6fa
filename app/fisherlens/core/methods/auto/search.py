"""Which candidates `auto` tries, and which of them it takes."""

import math

import numpy as np

from fisherlens.core.methods.auto.trials import CandidateOptions, Trial, Trials
from fisherlens.core.methods.min_error.method import ViewFinder
from fisherlens.core.options.fisher import LdaOptions
from fisherlens.core.options.min_error import MinErrorOptions

_SHRINKAGES = (0.03, 0.3)
_PENALTIES = (0.25, 4.0)
_FIRMER = ({"shrinkage": 0.1, "pooling": 0.3}, {"shrinkage": 0.3})
# Found on real tables, where it costs nothing on average and saves errors when new rows drift.
_SHRINKAGE_BY_SHAPE = 0.2
_MOST_BY_SHAPE = 0.03
_PATIENCE = 2  # steps up in k with no clear gain, after which min-error goes no higher
_MOST_COEFFICIENTS = 2**15  # of the Gaussian rule, beyond which only Fisher's views are tried
_VAGUE = 0.025  # a standard error that shows the rows to be few, however few the features
_TOLERATED = 0.01  # of error, over Fisher's, when rows are few


class Search:
    """Settles k at the usual regularisation, and then the regularisation at that k."""

    def __init__(self, trials: Trials, finder: ViewFinder, base: MinErrorOptions) -> None:
        self.trials = trials
        self.base = base
        self.fisher = LdaOptions(shrinkage=base.shrinkage, priors=base.priors)
        self.finder = finder
        self.whitened = finder.whitened
        self.found = len(self.whitened.discriminants[1])
        self.fallback: Trial | None = None
        self.usual = self._steadied() if base.shrinkage == "auto" and self.found else base

    def _steadied(self) -> MinErrorOptions:
        """Min-error with some shrinkage, unless that costs Fisher's discriminant held-out errors.

        The automatic shrinkage spares the directions in which derived columns differ only by
        rounding. Those seldom tell classes apart, but they can, so the folds are asked.
        """
        summary = self.whitened.training.summary
        shape = len(self.whitened.basis) / summary.counts.sum()
        firm = {"shrinkage": float(f"{min(_SHRINKAGE_BY_SHAPE * shape, _MOST_BY_SHAPE):.2g}")}
        # At a given shrinkage, large weights would count as rows and disarm min-error's guards.
        if (
            firm["shrinkage"] <= self.whitened.shrinkage
            or summary.sizes.sum() > 2 * summary.counts.sum()
        ):
            return self.base
        before = self.trials.measure(self.fisher, self.found)
        after = self.trials.measure(self.fisher.model_copy(update=firm), self.found)
        harmless = before and after and after.error <= before.error
        return self.base.model_copy(update=firm) if harmless else self.base

    def at(self, k: int) -> Trial | None:
        """The best with exactly k components. A tie goes to the earlier."""
        for settings in self._candidates(k):
            self.trials.run(settings, k)
        return self._choose()

    def fewest(self, *, few_rows: bool) -> Trial | None:
        """The fewest components within one standard error of the best.

        Among few rows some candidate is best by luck, and one standard error is much to give
        away. So then none counts unless the folds show it to be no worse than Fisher's
        discriminant with all its components.
        """
        if self.found:
            whole = self.trials.run(self.fisher, self.found)
            if whole is not None and (few_rows or whole.standard_error > _VAGUE):
                self.fallback = whole
            for k in _ladder(self.found):
                self.trials.run(self.fisher, k)
        self._add_components()
        winner = self._choose()
        return None if winner is None else self.at(self._bisect(winner).k)

    def _candidates(self, k: int) -> list[CandidateOptions]:
        base = self.base
        candidates = list[CandidateOptions]()
        asked_for = not self.trials.done
        if asked_for or self._affordable(k):
            candidates += [self.usual.model_copy(update=each) for each in self._variations(k)]
        if k <= self.found:
            candidates.append(self.fisher)
            if base.shrinkage == "auto":
                candidates += [self.fisher.model_copy(update={"shrinkage": s}) for s in _SHRINKAGES]
        return candidates

    def _variations(self, k: int) -> list[dict[str, float]]:
        """Of min-error. Those that share a shrinkage are neighbours, to share the folds' work."""
        variations: list[dict[str, float]] = [{}]
        if k < len(self.whitened.basis):  # else there is only one view
            variations += [{"penalty": penalty} for penalty in _PENALTIES]
        if self.base.pooling == "auto" and not self._shared(k):
            variations.append({"pooling": 1.0})
        return variations + [
            each
            for each in _FIRMER
            if each["shrinkage"] > self.whitened.shrinkage
            and all(getattr(self.base, name) == "auto" for name in each)
        ]

    def _affordable(self, k: int) -> bool:
        return len(self.whitened.priors) * k * (1 if self._shared(k) else k) <= _MOST_COEFFICIENTS

    def _shared(self, k: int) -> bool:
        return self.finder.pooling(self.base, k) == 1

    def _add_components(self) -> None:
        """Min-error with more and more components, past Fisher's limit if covariances differ."""
        top = self.found if self._shared(1) else 2 * self.found + 4
        record = math.inf
        idle = 0
        for k in _ladder(min(max(top, 1), self.whitened.coordinates.rank)):
            trial = self.trials.run(self.usual, k) if k == 1 or self._affordable(k) else None
            if trial is None or trial.error == 0:
                return
            idle = 0 if trial.error + trial.standard_error < record else idle + 1
            record = record if idle else trial.error
            if idle == _PATIENCE:
                return

    def _bisect(self, winner: Trial) -> Trial:
        """Bisects the gap between the winner and the rung below it, to within an eighth."""
        low = max(_ladder(winner.k)[:-1], default=0)
        while winner.k - low > max(winner.k // 8, 1):
            middle = (low + winner.k) // 2
            self.trials.run(winner.settings, middle)
            winner = self._choose() or winner
            low = low if winner.k <= middle else middle
        return winner

    def _choose(self) -> Trial | None:
        trusted = [trial for trial in self.trials.done if self._is_trusted(trial)]
        if not trusted:
            return None
        best = min(trusted, key=lambda trial: trial.error)
        close = (trial for trial in trusted if trial.error <= best.error + best.standard_error)
        return min(close, key=lambda trial: (trial.k, trial.error))

    def _is_trusted(self, trial: Trial) -> bool:
        if self.fallback is None or trial is self.fallback:
            return True
        # One more row of disagreement is assumed, so that a handful in full accord proves little.
        doubt = math.hypot(np.linalg.norm(trial.losses - self.fallback.losses), self.trials.row)
        return trial.error + 2 * doubt <= self.fallback.error + _TOLERATED


def _ladder(top: int) -> list[int]:
    """1, 2, 3, 4, 6, 8, 12, 16, 24 and so on, ending at `top`."""
    rungs = {factor << power for factor in (1, 3) for power in range(top.bit_length())}
    return [*sorted(rung for rung in rungs if rung + rung // 8 < top), top]
