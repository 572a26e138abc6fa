"""From projected rows to an `Answer`: the decision, and then the rows that are rejected."""

from dataclasses import dataclass

import numpy as np

from fisherlens.core.data.sample import UNLABELLED
from fisherlens.core.model.answer import Answer
from fisherlens.core.model.decision import classify, log_posteriors, normalised
from fisherlens.core.model.gaussians import Gaussians
from fisherlens.core.model.typicality import Gauge, Measures, Reference, view_distance
from fisherlens.core.numerics.arrays import Booleans, Floats

_UNWANTED = np.empty((0, 0))  # in place of the probabilities
_JUST_WITHIN = 0.999  # of a limit


@dataclass(frozen=True, eq=False)
class Judge:
    classes: Gaussians
    gauge: Gauge
    reference: Reference | None  # with None, no row is measured or rejected

    def answer_row(self, y: Floats, centred: Floats, *, probabilities: bool) -> Answer | None:
        """Of one complete row, which as a vector takes half the time. None if it is far."""
        log_likelihoods = self.classes.log_likelihoods(y)
        measures = None
        if self.reference is not None:
            view = view_distance(self.classes, y, log_likelihoods)
            measures = Measures(view, *self.gauge.read(centred))
            if not self.reference.is_within_limits(measures):
                return None
        scores = log_posteriors(self.classes, log_likelihoods)
        place = scores.argmax(0, keepdims=True)
        shares = normalised(scores, scores[place])[None] if probabilities else _UNWANTED
        return Answer(y[None], place, shares, measures, self.reference)

    def answer_rows(
        self,
        Y: Floats,
        measures: Measures | None,
        reject: float | None,
        *,
        probabilities: bool,
        imputed: Booleans | None,
    ) -> Answer:
        """Fills in the `view` of the measures, which come with the other two."""
        shares = np.empty((len(Y), len(self.classes.priors))) if probabilities else _UNWANTED
        view = None if measures is None else measures.view
        places = classify(self.classes, Y, shares if probabilities else None, view)
        answer = Answer(Y, places, shares, measures, self.reference)
        if self.reference is None or measures is None:
            return answer
        if imputed is not None:  # a mean in a gap can put a row between the classes, not beyond all
            just_within = _JUST_WITHIN * self.reference.view[-1]
            np.minimum(measures.view, just_within, out=measures.view, where=imputed)
        if reject == 0:
            return answer
        far = ~(self.reference.is_within_limits(measures) | np.isnan(Y[:, 0]))
        answer.far_rows = np.flatnonzero(far)
        places[answer.far_rows] = UNLABELLED
        if probabilities:  # the Gaussians' tails know nothing of such a row
            shares[answer.far_rows] = self.classes.priors
        if reject is not None:
            places[answer.typicality < reject] = UNLABELLED
        return answer
