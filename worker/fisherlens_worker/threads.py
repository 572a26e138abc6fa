"""How many BLAS threads a job gets: one if it is small, and a share of the cores if it is large."""

from contextlib import suppress
from functools import cache

from redis import RedisError
from threadpoolctl import ThreadpoolController

from fisherlens.jobs.backend import Backend
from fisherlens.jobs.roster import local_workers
from fisherlens.processes import count_cores

# Below about this many multiplications, waking threads costs more than they save.
_LARGE_WORK = 10**9


@cache
def _pools() -> ThreadpoolController:
    return ThreadpoolController()


def use_one_thread() -> None:
    _pools().limit(limits=1)


def use_free_cores(backend: Backend, shape: tuple[int, ...] | None = None) -> None:
    """With no shape, the job is taken to be large."""
    if shape and shape[0] * shape[1] * min(shape) < _LARGE_WORK:
        return
    with suppress(RedisError):
        busy = sum(len(worker.running) for worker in local_workers(backend.redis))
        # Waiting jobs are about to take the idle workers.
        _pools().limit(limits=max(1, count_cores() // max(1, busy + backend.queue.depth())))
