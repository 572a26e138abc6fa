"""The service under load: endless jobs, many clients at once, and a very large upload."""

import tempfile
import time
from concurrent.futures import ThreadPoolExecutor

from benchmarks.measure import duration, megabytes, print_row, print_titles, watch_peak
from benchmarks.serving import running_service
from benchmarks.tables import as_csv
from tests.harness import WAIT, WINE, Api, blobs

CLIENTS, SECONDS, UPLOAD_BYTES = 50, 60, 10**9


def main():
    print_titles("Load", "Outcome")
    with running_service(api_keys="a,b") as service:
        endless_jobs(service)
    with running_service() as service:
        many_clients(service)
        for title, (n, d) in {"tall": (20_000, 100), "wide": (40, 50_000)}.items():
            large_upload(service, title, as_csv(*blobs(n, d), float_precision=6))


def endless_jobs(service):
    """`service` has the keys `a` and `b`."""
    options = {"method": "divergence", "tol": 0, "max_iter": 10**6, "restarts": 1000}
    with Api(service.url, "a") as busy, Api(service.url, "b") as other:
        dataset = busy.ok("POST", "/v1/datasets", content=WINE.read_bytes())["id"]
        ids = [busy.submit(dataset, **options) for _ in range(10)]
        memory, fits = [], []
        for _ in range(SECONDS // 2):
            time.sleep(1)
            memory.append(max(each.memory_info().rss for each in service.processes("child")))
            fits.append(seconds_for(other, "/v1/fit", content=WINE.read_bytes(), headers=WAIT))
        cancel = seconds_for(busy, f"/v1/jobs/{ids[0]}/cancel")
    print_row(
        "Ten endless jobs of one key, and wine fitted by another",
        f"the slowest of {len(fits)} fits took {duration(max(fits))}; an endless job held "
        f"{megabytes(memory[4])} after 5 of them and {megabytes(memory[-1])} after all, "
        f"and was canceled in {duration(cancel)}",
    )


def seconds_for(api, path, **request):
    started = time.perf_counter()
    assert api.ok("POST", path, **request)["finished_at"]
    return time.perf_counter() - started


def many_clients(service):
    deadline = time.monotonic() + SECONDS

    def client(_):
        """Any reply that is not a success raises."""
        jobs = 0
        with Api(service.url) as api:
            while time.monotonic() < deadline:
                id = api.ok("POST", "/v1/fit", files={"file": WINE.read_bytes()})["id"]
                assert api.points(id)
                assert api.result(id)["converged"]
                jobs += 1
        return jobs

    with ThreadPoolExecutor(CLIENTS) as pool:
        jobs = sum(pool.map(client, range(CLIENTS)))
    print_row(f"{CLIENTS} clients upload and poll for {SECONDS} s", f"{jobs:,} jobs, no error")


def large_upload(service, title, text):
    header, _, rows = text.partition(b"\n")
    with tempfile.TemporaryFile() as file, ThreadPoolExecutor(1) as pool, Api(service.url) as other:
        file.writelines([header, b"\n", *[rows] * -(-UPLOAD_BYTES // len(rows))])
        size, waits = file.tell(), []
        file.seek(0)
        peak, started = watch_peak(service.processes("api")[0].pid), time.perf_counter()
        upload = pool.submit(other.ok, "POST", "/v1/datasets", files={"file": file})
        while not upload.done():
            asked = time.perf_counter()
            service.api.ok("GET", "/healthz")
            waits.append(time.perf_counter() - asked)
            time.sleep(0.01)
        dataset, seconds = upload.result(), time.perf_counter() - started
    table = 8 * dataset["n_samples"] * dataset["n_features"]
    print_row(
        f"A {title} CSV of {megabytes(size)} ({megabytes(table)} as numbers)",
        f"stored in {duration(seconds)} with a peak of {megabytes(peak())}; "
        f"the slowest of {len(waits):,} `/healthz` took {duration(max(waits))}",
    )
    service.api.delete(f"/v1/datasets/{dataset['id']}")
