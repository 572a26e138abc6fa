"""Keeps numpy's and scipy's BLAS threads from fighting over the cores.

Their wheels each bring a BLAS, whose idle threads spin for a while after every call. Alternating
between the two made fits up to four times slower. scipy's does little here, so it gets one thread.
"""

from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from functools import cache
from pathlib import Path

from threadpoolctl import ThreadpoolController


@cache
def _scipys_own() -> ThreadpoolController:
    pools = ThreadpoolController()
    paths = [pool["filepath"] for pool in pools.info()]
    own = [path for path in paths if {"scipy", "scipy.libs"} & set(Path(path).parts[-3:])]
    return pools.select(filepath=own)


@contextmanager
def one_thread_pool() -> Iterator[None]:
    pools = _scipys_own()
    # Any setting wakes the pool in a forked process, so make none that is not needed.
    needed = any(pool.num_threads > 1 for pool in pools.lib_controllers)
    with pools.limit(limits=1) if needed else nullcontext():
        yield
