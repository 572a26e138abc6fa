"""The service under load: many clients at once, and health during a very large upload."""

import tempfile
import time
from concurrent.futures import ThreadPoolExecutor

from benchmarks.measure import duration, megabytes, print_row, print_titles, watch_peak
from benchmarks.serving import running_service
from benchmarks.tables import as_csv
from tests.harness import WINE, Api, blobs

CLIENTS, SECONDS, UPLOAD_BYTES = 50, 60, 10**9


def main():
    print_titles("Load", "Outcome")
    with running_service() as service:
        many_clients(service)
        for title, (n, d) in {"tall": (20_000, 100), "wide": (40, 50_000)}.items():
            large_upload(service, title, as_csv(*blobs(n, d), float_precision=6))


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
