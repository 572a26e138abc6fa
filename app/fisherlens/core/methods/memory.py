"""How much memory a supervised fit takes at its peak."""

from fisherlens.core.data.sample import Outline
from fisherlens.core.evaluation.folds import count_folds
from fisherlens.core.model.preparation import learning_steps
from fisherlens.core.options.base import ProjectionOptions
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
    validates = count_folds(options, sum(outline.counts.values()), d) > 0
    stacks = 5 if per_class else int(not is_wide(n, d) and is_cheap_per_class(n, d, c))
    covariances = c * k * k if per_class or c * k * k <= SMALL else 0
    fit = (8 + stacks * c) * r * r + 6 * c * r + 4 * covariances + d * (k + 24) + n * 6
    if not stacks:
        fit += n * k
    fit += (n * d + n * d // 4) * len(learning_steps(outline, options))  # a copy, and its masks
    if validates:  # a fold is fitted beside the whole
        fit = 2 * fit + n * (c + c // 4 + 8) + (0 if is_wide(n, d) else n * d // 2)
    listed = c * k + (c if per_class else 1) * k * k
    return _VALUE * (fit + 3 * c * c * validates) + _LISTED * listed + _BLOCKS
