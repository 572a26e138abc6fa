"""Keeps numpy's and scipy's BLAS threads from fighting over the cores.

Their wheels each bring a BLAS, whose idle threads spin for a while after every call. Alternating
between the two made fits up to four times slower. scipy's does little here, so it gets one thread.
"""

import threading
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from functools import cache
from pathlib import Path

from threadpoolctl import ThreadpoolController

_lock = threading.Lock()
_limit = ExitStack()
_fits = 0  # under way in this process; the last to end restores the setting


@cache
def _scipys_own() -> ThreadpoolController:
    pools = ThreadpoolController()
    paths = [pool["filepath"] for pool in pools.info()]
    own = [path for path in paths if {"scipy", "scipy.libs"} & set(Path(path).parts[-3:])]
    return pools.select(filepath=own)


@contextmanager
def one_thread_pool() -> Iterator[None]:
    global _fits
    with _lock:
        # Any setting wakes the pool in a forked process, so make none that is not needed.
        if not _fits and any(pool.num_threads > 1 for pool in _scipys_own().lib_controllers):
            _limit.enter_context(_scipys_own().limit(limits=1))
        _fits += 1
    try:
        yield
    finally:
        with _lock:
            _fits -= 1
            if not _fits:
                _limit.close()
