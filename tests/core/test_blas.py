import threading
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from numpy.testing import assert_allclose
from threadpoolctl import threadpool_info, threadpool_limits

import fisherlens
from fisherlens.core.numerics.threads import for_each
from tests.harness import blobs


def test_fits_leave_the_thread_settings_as_they_were():
    X, y = blobs()
    fisherlens.fit(X, y)
    before = threadpool_info()
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(lambda _: fisherlens.fit(X, y, cv=3), range(20)))
    assert threadpool_info() == before


@pytest.mark.parametrize(("sizes", "apart"), [((9, 9, 9), True), ((20, 1, 1), False)])
def test_only_even_tasks_run_side_by_side(sizes, apart):
    threads = {}
    with threadpool_limits(2):
        before = threadpool_info()
        for_each(lambda i: threads.update({i: threading.get_ident()}), 2**18 * np.array(sizes))
        assert threadpool_info() == before
    assert sorted(threads) == [0, 1, 2]
    assert (threading.get_ident() not in threads.values()) == apart


def test_classes_summed_side_by_side_give_the_same_fit():
    X, y = blobs(40_000, 40, 4)
    with threadpool_limits(1):
        alone = fisherlens.fit(X, y)
    with threadpool_limits(2):
        assert_allclose(fisherlens.fit(X, y).W, alone.W, atol=1e-10)
        with pytest.raises(fisherlens.InvalidInput, match="overflow"):
            fisherlens.fit(X * 1e200, y)
