"""Times with no peer: every method, format and door, on shapes that nothing was tuned to."""

import gzip
import io
import subprocess
import time
from functools import partial

import numpy as np
import orjson
import polars as pl

import fisherlens
from benchmarks.measure import duration, measure, print_row, print_titles
from benchmarks.serving import running_service
from benchmarks.tables import as_csv, as_npy
from fisherlens.client import Client
from tests.harness import FISHERLENS, WINE, as_npz, blobs

SHAPES = {  # rows, features, classes
    "500 x 20, 5 classes": (500, 20, 5),
    "20,000 x 200, 20 classes": (20_000, 200, 20),
    "1,000,000 x 20, 5 classes": (1_000_000, 20, 5),
    "100 x 50,000, 4 classes": (100, 50_000, 4),
    "10,000 x 100, 1,000 classes": (10_000, 100, 1000),
}
FITS = {
    "`gradient-lda`": {},
    "with `cv: 0`": {"cv": 0},
    "`divergence`": {"method": "divergence", "n_components": 3},
    "`min-error`": {"method": "min-error", "n_components": 3},
    "`auto`": {"method": "auto", "n_components": 3},
}


def timed(work):
    return duration(measure(work, least=1, most=5).seconds)


def overlapping(n, d, c):
    """Classes that are hard enough to tell apart for every method to have work to do."""
    X, y = blobs(n, d, c)
    return X + blobs(n, d, 1, seed=1)[0] * d**0.5 / 2, y


def main():
    methods()
    with running_service() as service:
        formats(service.api)
        doors(service)


def methods():
    print_titles("Library, k = 3 but for Fisher's", *FITS, "`mlse`", "`mlest`")
    for title, shape in SHAPES.items():
        X, y = overlapping(*shape)
        cells = [timed(partial(fisherlens.fit, X, y, **options)) for options in FITS.values()]
        source = fisherlens.fit(X, y, n_components=3)
        scene = X + 2 * np.linalg.pinv(source.W).sum(axis=0)  # two deviations along each component
        adapt = partial(fisherlens.fit, scene, None, source=source)
        print_row(title, *cells, *(timed(partial(adapt, method=m)) for m in ("mlse", "mlest")))


def formats(api):
    steps = ("CSV", "gzip", "Parquet", "npz", "JSON", "job", "result", "report")
    print_titles("HTTP", *steps, "Y as JSON", "as CSV", "as npy", "predict npy", "predict CSV")
    for title, shape in SHAPES.items():
        X, y = overlapping(*shape)
        X = X.round(2)
        text, parquet = as_csv(X, y), io.BytesIO()
        pl.read_csv(text).write_parquet(parquet)
        post = partial(_request, api, "POST")
        files = (text, gzip.compress(text, 1), parquet.getvalue(), as_npz(X, y))
        work = [partial(post, "/v1/datasets", content=file) for file in files]
        document = orjson.dumps({"X": X, "y": y.tolist()}, option=orjson.OPT_SERIALIZE_NUMPY)
        json = {"Content-Type": "application/json"}
        work.append(partial(post, "/v1/datasets", content=document, headers=json))
        dataset = api.upload(X, y)
        job = f"/v1/jobs/{api.fit(dataset, cv=0)}"
        work.append(partial(api.fit, dataset, cv=0))
        routes = ("result", "report", *(f"projection?format={f}" for f in ("json", "csv", "npy")))
        work += [partial(_request, api, "GET", f"{job}/{route}") for route in routes]
        work.append(partial(post, f"{job}/predict?format=npy", content=as_npy(X)))
        work.append(partial(post, f"{job}/predict?format=csv", content=text))
        print_row(title, *map(timed, work))


def doors(service):
    api, client = service.api, Client(service.url)
    dataset = api.upload(*blobs())
    long_job = api.fit(dataset, solver="paper", alpha=0.001, tol=0, max_iter=100_000)
    print_titles("Door", "Time")
    print_row("Poll a job", timed(partial(api.job, long_job)))
    print_row(
        "Read the points of 100,000 iterations",
        timed(partial(_read_all, api, f"/v1/jobs/{long_job}/progress")),
    )
    print_row("Client: fit wine", timed(lambda: client.fit(WINE)))
    run = partial(subprocess.run, check=True, capture_output=True)
    print_row("`fisherlens --help`", timed(partial(run, [*FISHERLENS, "--help"])))
    command = [*FISHERLENS, "fit", WINE, "--url", service.url]
    print_row("`fisherlens fit wine.csv`", timed(partial(run, command)))
    print_row("`fisherlens serve`, until its workers are ready", timed(_start_and_stop))
    started = time.perf_counter()
    api.ended([api.submit(dataset) for _ in range(10_000)][-1])
    print_row("Submit and run 10,000 small jobs", duration(time.perf_counter() - started))
    print_row("List the newest 50 of them", timed(partial(api.ok, "GET", "/v1/jobs")))
    print_row("List all", timed(partial(_read_all, api, "/v1/jobs", limit=1000)))


def _request(api, method, url, **options):
    api.request(method, url, **options).raise_for_status()


def _read_all(api, url, **params):
    page = {"next": ""}
    while page["next"] is not None and not page.get("done"):
        page = orjson.loads(api.get(url, params=params | {"after": page["next"]}).content)


def _start_and_stop():
    with running_service():
        pass
