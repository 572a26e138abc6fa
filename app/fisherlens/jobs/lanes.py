"""Each key has two lanes, for its small jobs and for the others, and the lanes take turns.

A free worker serves the key that has the fewest tasks running. A lane that has none running need
not wait for a free worker: a busy one runs its first task beside its own. So no key can keep
another waiting, nor can its long jobs hold up its small ones, and no work is ever thrown away.
"""

from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple, Self

from fisherlens.core.data.sample import Outline
from fisherlens.core.options.base import Options
from fisherlens.jobs.records import StoredJob

# A small job takes a few seconds at most, and so little memory that there is always room for it.
# Options that are misjudged hold up only the same key's other small jobs.
_SMALL_VALUES = 500_000
_SMALL_BYTES = 256 * 2**20
_SMALL_ITERATIONS = 100_000
_USUAL_FOLDS = 5


class Lane(NamedTuple):
    owner: str
    small: bool

    @classmethod
    def of(cls, job: StoredJob) -> Self:
        return cls(job.owner, job.small)

    @classmethod
    def parse(cls, name: str) -> Self:
        _, owner, size = name.split("-")
        return cls(owner, size == "small")

    @property
    def name(self) -> str:
        """That of its rq queue."""
        return f"fisherlens-{self.owner}-{'small' if self.small else 'long'}"


def is_small(options: Options, outline: Outline, memory: int) -> bool:
    asked = options.model_dump(exclude_none=True)
    fits = 1 + asked.get("cv", _USUAL_FOLDS)
    iterations = fits * asked.get("restarts", 1) * asked.get("max_iter", 1)
    return (
        outline.n_samples * len(outline.features) <= _SMALL_VALUES
        and memory <= _SMALL_BYTES
        and iterations <= _SMALL_ITERATIONS
    )


def in_turn(waiting: Sequence[Lane], running: Sequence[Lane]) -> list[Lane]:
    """`waiting` begins with the lane that was served longest ago, which wins a tie."""
    tasks = Counter(lane.owner for lane in running)
    return sorted(waiting, key=lambda lane: tasks[lane.owner])
