"""Shares the cores between numpy's BLAS, scipy's BLAS and threads of our own."""

import threading
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, nullcontext
from functools import cache
from pathlib import Path

import numpy as np
from threadpoolctl import ThreadpoolController

from fisherlens.core.numerics.arrays import BLOCK_VALUES, Integers

_LIMITING = threading.Lock()  # of two overlapping limits, the later would restore the earlier's 1


@cache
def _pools(*, scipys: bool) -> ThreadpoolController:
    pools = ThreadpoolController().select(user_api="blas")
    paths = [pool["filepath"] for pool in pools.info()]
    own = {path for path in paths if {"scipy", "scipy.libs"} & set(Path(path).parts[-3:])}
    return pools.select(filepath=[path for path in paths if (path in own) == scipys])


@contextmanager
def one_thread_pool() -> Iterator[None]:
    """Gives scipy's BLAS, which does little here, one thread.

    Each wheel brings a BLAS, whose idle threads spin for a while after every call. Alternating
    between the two made fits up to four times slower.
    """
    pools = _pools(scipys=True)
    # Any setting wakes the pool in a forked process, so make none that is not needed.
    needed = any(pool.num_threads > 1 for pool in pools.lib_controllers)
    with pools.limit(limits=1) if needed else nullcontext():
        yield


def for_each(work: Callable[[int], None], sizes: Integers) -> None:
    """Calls `work` with the number of each task, whose sizes are in values.

    Large, even tasks take a BLAS thread's core each, as BLAS leaves those idle between products.
    """
    pools = _pools(scipys=False)
    large = sizes.sum() > BLOCK_VALUES * len(sizes)
    threads = min((pool.num_threads for pool in pools.lib_controllers), default=1) if large else 1
    if threads == 1 or sizes.max() * threads > sizes.sum() or not _LIMITING.acquire(blocking=False):
        for task in range(len(sizes)):
            work(task)
        return
    try:
        with pools.limit(limits=1), ThreadPoolExecutor(threads) as executor:
            list(executor.map(np.errstate(**np.geterr())(work), np.argsort(-sizes).tolist()))
    finally:
        _LIMITING.release()
