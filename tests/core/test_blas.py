from concurrent.futures import ThreadPoolExecutor

from threadpoolctl import threadpool_info

import fisherlens
from tests.harness import blobs


def test_fits_leave_the_thread_settings_as_they_were():
    X, y = blobs()
    fisherlens.fit(X, y)
    before = threadpool_info()
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(lambda _: fisherlens.fit(X, y, cv=3), range(20)))
    assert threadpool_info() == before
