"""How much memory a supervised fit takes at its peak."""

import numpy as np

from fisherlens.core.data.sample import Outline
from fisherlens.core.evaluation.folds import plan_folds
from fisherlens.core.model.preparation import learning_steps
from fisherlens.core.numerics.copying import MOST_COPIED
from fisherlens.core.options.base import ProjectionOptions
from fisherlens.core.result import MOST_CONFUSED
from fisherlens.core.training.training import SMALL, is_cheap_per_class, is_wide

_VALUE = 8
_LISTED = 56  # a number in the Result: its object, and its place in two lists and in the JSON
_BLOCKS = 12 * 2**20


def dimensions(options: ProjectionOptions, outline: Outline) -> tuple[int, int, int, int, int]:
    """n, d, c, the number r of whitened coordinates, and k."""
    n = outline.n_samples
    d = len(outline.features)
    c = len(outline.counts)
    r = min(n, d)
    return n, d, c, r, options.n_components or max(min(c - 1, r), 1)


def working_memory(options: ProjectionOptions, outline: Outline, *, per_class: bool) -> int:
    """Bytes, beyond the rows themselves."""
    n, d, c, r, k = dimensions(options, outline)
    validates = options.cv != 0
    stacks = 5 if per_class else int(not is_wide(n, d) and is_cheap_per_class(n, d, c))
    covariances = c * k * k if per_class or c * k * k <= SMALL else 0
    fit = (8 + stacks * c) * r * r + 6 * c * r + 4 * covariances + d * (k + 24) + n * 6
    if not stacks:
        fit += n * k
    fit += (n * d + n * d // 4) * len(learning_steps(outline, options))  # a copy, and its masks
    if not options.is_textbook:
        fit += min(n * d, MOST_COPIED)  # in which wild cells are mended
    if validates:  # a fold is fitted beside the whole
        counts = np.array([count for count in outline.counts.values() if count] or [n])
        plan = plan_folds(options.cv, counts, outline.n_groups or n)
        fit = 2 * fit + 8 * n + n * plan.used // plan.dealt * (3 * c + 8)
    listed = c * k + (c if per_class else 1) * k * k
    return _VALUE * (fit + 3 * min(c, MOST_CONFUSED) ** 2 * validates) + _LISTED * listed + _BLOCKS
