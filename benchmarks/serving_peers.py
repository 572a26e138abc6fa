"""The peers of the service, each in processes of its own on loopback."""

import json
import os
import socket
import subprocess
import sys
import tempfile
from contextlib import contextmanager, suppress
from pathlib import Path

import httpx
import numpy as np
import pytest
from redis import Redis
from rq import Queue

from tests.harness import ROOT, eventually, process, running_redis

_MLSERVER = ROOT / ".venv-mlserver" / "bin"
_FIT = """
import joblib, numpy
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
table = numpy.load("table.npz")
joblib.dump(LinearDiscriminantAnalysis().fit(table["X"], table["y"]), "model.joblib")
"""
_WORKER = """
import sys, numpy, scipy.linalg, redis, rq
rq.Worker("default", connection=redis.Redis.from_url(sys.argv[1])).work(logging_level="ERROR")
"""


@contextmanager
def empty_rq_job():
    """Gives a function that queues a job that does nothing, and waits for its result."""
    with running_redis() as url, process([sys.executable, "-c", _WORKER, url]):
        queue = Queue(connection=Redis.from_url(url))

        def run():
            assert queue.enqueue("os.getpid").latest_result(timeout=4)

        eventually(lambda: queue.connection.exists("rq:workers"))
        yield run


@contextmanager
def mlserver(X, y):
    """Gives the address at which MLServer infers with scikit-learn's LDA."""
    if not _MLSERVER.exists():
        pytest.skip("MLServer needs Python 3.12: install it, or set MLSERVER_PYTHON")
    port = _free_port()
    settings = {"host": "127.0.0.1", "http_port": port, "grpc_port": _free_port(), "debug": False}
    settings |= {"parallel_workers": 0, "metrics_endpoint": None, "gzip_enabled": False}
    model = {"name": "lda", "implementation": "mlserver_sklearn.SKLearnModel"}
    env = os.environ | {"OTEL_SDK_DISABLED": "true"}
    with tempfile.TemporaryDirectory() as name:
        folder, url = Path(name), f"http://127.0.0.1:{port}/v2/models/lda"
        np.savez(folder / "table.npz", X=X, y=y)
        subprocess.run([_MLSERVER / "python", "-c", _FIT], cwd=folder, check=True)
        (folder / "settings.json").write_text(json.dumps(settings))
        (folder / "model-settings.json").write_text(json.dumps(model))
        quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
        with process([_MLSERVER / "mlserver", "start", "."], cwd=folder, env=env, **quiet):
            eventually(lambda: _answers(f"{url}/ready"))
            yield f"{url}/infer"


def _answers(url):
    with suppress(httpx.TransportError):
        return httpx.get(url, trust_env=False).is_success


def _free_port():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]
