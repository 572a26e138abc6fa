"""The service beside its peers."""

import gzip
import io
import tempfile
from contextlib import contextmanager
from pathlib import Path

import numpy as np
import orjson
import pandas as pd
from scipy.linalg import subspace_angles
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis as Lda

from benchmarks.measure import Measured, measure, megabytes, report
from benchmarks.repeated import Repeated
from benchmarks.serving_peers import empty_rq_job, mlserver
from benchmarks.tables import as_csv, as_npy, fashion
from tests.data import load, real_file
from tests.harness import WAIT, Service


@contextmanager
def running_service(**options):
    with tempfile.TemporaryDirectory() as folder, Service(Path(folder), **options) as service:
        yield service


def upload_to_w():
    X, y = fashion()
    text = as_csv(X.astype(int), y)

    def with_pandas():
        table = pd.read_csv(io.BytesIO(text))
        return Lda().fit(table.drop(columns="label"), table["label"])

    with running_service() as service:

        def through_service():
            job = service.api.ok("POST", "/v1/fit", files={"file": io.BytesIO(text)}, headers=WAIT)
            return service.api.ok("GET", job["links"]["W"])["W"]

        ours = measure(through_service, pid=service.processes("api")[0].pid)
    theirs = measure(with_pandas)
    angle = np.degrees(subspace_angles(X @ ours.value, X @ theirs.value.scalings_).max())
    assert angle < 5, angle
    work = f"Fashion-MNIST as CSV ({megabytes(len(text))}), upload to W"
    report(work, "pandas and default LDA", ours, theirs, f"projections within {angle:.1f}°")


def small_job():
    iris = gzip.decompress(real_file("data/iris.csv.gz").read_bytes())
    with running_service(workers=1) as service:

        def through_service():
            job = service.api.ok("POST", "/v1/fit", files={"file": iris}, headers=WAIT)
            assert service.api.result(job["id"])["converged"]
            return job

        ours = measure(through_service)
    with empty_rq_job() as run:
        theirs = measure(run)
    split = "queued {queue_seconds:.3f} s, fitted in {fit_seconds:.3f} s".format(**ours.value)
    peer = "an empty job on a forking rq worker"
    report("iris, upload to result", peer, Measured(ours.seconds), Measured(theirs.seconds), split)


def transform():
    X, y = load("iris")
    _compare_transforms("One-row transform, 16 clients", X, y, X[:1], clients=16)
    X, y = fashion("t10k")
    X = X / 255 + np.random.default_rng(0).normal(0, 0.01, X.shape).round(4)
    _compare_transforms("1,000 x 784 transform", X, y, X[:1000].round(4), clients=1)


def _compare_transforms(work, X, y, rows, clients):
    bodies = {"JSON": ("application/json", orjson.dumps({"X": rows.tolist()}))}
    if len(rows) > 1:
        bodies["npy"] = ("application/x-npy", as_npy(rows))
    with mlserver(X, y) as peer_url:
        tensor = {"name": "X", "shape": rows.shape, "datatype": "FP64"}
        inputs = [tensor | {"data": rows.ravel().tolist()}]
        body = orjson.dumps({"inputs": inputs, "outputs": [{"name": "transform"}]})
        request = Repeated(peer_url, "application/json", body)
        expected = np.reshape(orjson.loads(request.once())["outputs"][0]["data"], (len(rows), -1))
        theirs = Measured(request.seconds_each(clients))
    with running_service(workers=1) as service:
        id = service.api.fit(service.api.upload(X, y), shrinkage=0, cv=0)
        for name, (media_type, body) in bodies.items():
            url = f"{service.url}/v1/jobs/{id}/transform?format={name.lower()}"
            request = Repeated(url.removesuffix("?format=json"), media_type, body)
            reply = request.once()
            Y = np.load(io.BytesIO(reply)) if name == "npy" else orjson.loads(reply)["Y"]
            gap = np.abs(np.abs(Y) - np.abs(expected)).max() / np.abs(expected).max()
            assert gap < 0.02, gap  # the two differ in signs, and in the covariance's divisor
            ours = Measured(request.seconds_each(clients))
            report(f"{work}, {name}", "MLServer, JSON", ours, theirs, f"Y within {gap:.0e}")
