"""Wild cells of a large table are mended without a second table in memory."""

import tracemalloc

import numpy as np

import fisherlens
from fisherlens.core.numerics import copying


def traced_fit(X, y):
    tracemalloc.start()
    model = fisherlens.fit(X, y)
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    return model, peak


def test_a_copy_on_disk_gives_the_same_fit(monkeypatch):
    y = np.arange(40_000) % 2
    X = np.random.default_rng(0).normal(size=(len(y), 100)) + y[:, None]
    X[7, 3] = 1e6
    X.flags.writeable = False
    in_memory, greater_peak = traced_fit(X, y)
    monkeypatch.setattr(copying, "MOST_COPIED", X.size - 1)
    on_disk, peak = traced_fit(X, y)
    assert peak < X.nbytes < greater_peak
    assert "in row 8" in " ".join(on_disk.result.warnings)
    np.testing.assert_allclose(on_disk.W, in_memory.W)
