"""What a model says of new rows: their labels, why some have none, and whether they drift."""

from collections.abc import Sequence
from dataclasses import dataclass
from enum import StrEnum
from functools import cached_property

import numpy as np
from scipy.special import betainc

from fisherlens.core.data.sample import UNLABELLED
from fisherlens.core.model.typicality import ODD, Measures, Reference
from fisherlens.core.numerics.arrays import Floats, Integers
from fisherlens.core.wording import counted, quoted

# A batch has drifted where it surely has half as many odd rows again as its classes should.
_EXCESS = 1.5
_DOUBT = 0.001
_ALWAYS_DRIFT = 0.25  # of the rows, whatever their classes
FEWEST_FOR_DRIFT = 3  # rows: fewer cannot show it


class Reason(StrEnum):
    """Why a row has no answer."""

    GAP = "missing_value"  # or one too large to compute with
    FAR = "far_from_training"
    ATYPICAL = "below_reject"


def gap_reasons(Y: Floats) -> list[Reason | None]:
    """For each row, why it has no projection; None if it has one."""
    reasons: list[Reason | None] = [None] * len(Y)
    for row in np.isnan(Y[:, 0]).nonzero()[0]:
        reasons[row] = Reason.GAP
    return reasons


@dataclass
class Answer:
    """A row for each row. One with a gap is NaN, and UNLABELLED in `places`."""

    Y: Floats  # (n, k)
    places: Integers  # (n,), an index into the model's classes
    probabilities: Floats  # (n, c); the priors for a row that is far
    measures: Measures | None
    reference: Reference | None
    far_rows: Sequence[int] | Integers = ()  # those that were rejected for it
    furthest_feature: str = ""  # of the first of them
    level_warnings: Sequence[str] = ()

    @cached_property
    def typicality(self) -> Floats:
        """(n,), from 0 to 1. NaN for a row with a gap, and for all with no reference."""
        if self.reference is None or self.measures is None:
            return np.full(len(self.Y), np.nan)
        return self.reference.typicality(self.measures).reshape(-1)

    @property
    def reasons(self) -> list[Reason | None]:
        """For each row, why it has no label; None if it has one."""
        reasons: list[Reason | None] = [None] * len(self.places)
        for row in (self.places == UNLABELLED).nonzero()[0]:
            reasons[row] = Reason.ATYPICAL if self.typicality[row] > 0 else Reason.GAP
        for far in self.far_rows:
            reasons[far] = Reason.FAR
        return reasons

    @property
    def warnings(self) -> list[str]:
        warnings = [*self.level_warnings]
        if len(far := self.far_rows):
            warnings.append(
                f"No label was given to {counted(len(far), 'row')} far beyond all the training "
                f"rows. The first is number {far[0] + 1}, which lies furthest out in "
                f"{quoted(self.furthest_feature)}. Check the units, and for codes for no data. "
                "With reject=0 every row gets a label."
            )
        return warnings + self.drift_warnings

    @property
    def drift_warnings(self) -> list[str]:
        if self.reference is None or self.measures is None or len(self.Y) < FEWEST_FOR_DRIFT:
            return []
        typicality = self.typicality
        n = np.count_nonzero(~np.isnan(typicality))
        odd = np.count_nonzero((typicality < ODD) | (self.measures.size < self.reference.odd_size))
        labelled = self.places[self.places != UNLABELLED]
        usual = self.reference.odd_shares[labelled].mean() if len(labelled) else ODD
        # The chance of so many odd rows, if their share were just short of drift.
        if not odd or betainc(odd, n - odd + 1, min(_EXCESS * usual, _ALWAYS_DRIFT)) > _DOUBT:
            return []
        return [
            f"These rows have drifted from the training rows: about {odd / n:.0%} are odd, where "
            f"{ODD:.0%} should be, and their answers may be wrong. Check their units. If they "
            "come from another scene or instrument, adapt the model with method mlse or mlest."
        ]
