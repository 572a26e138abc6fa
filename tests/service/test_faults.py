"""No accepted job is lost, whatever is killed."""

import os
import random
import resource
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

import httpx
import psutil
import pytest
import redis

from tests.harness import (
    ENDLESS,
    Api,
    after_running,
    as_npz,
    blobs,
    environment,
    eventually,
    kill,
    process,
    running_redis,
)

FAULTS = ["child", "worker", "api", "redis", "flush", "everything"]


def is_alive(process):
    with suppress(psutil.NoSuchProcess):
        return process.status() != psutil.STATUS_ZOMBIE


@pytest.fixture
def running(start_service):
    service = start_service(workers=1)
    id = service.api.submit_endless(service.api.upload(*blobs()))
    service.api.streaming(id)
    return service, id


@pytest.mark.parametrize("role", ["child", "worker"])
def test_a_killed_job_starts_again_and_its_attempts_do_not_mix(running, role):
    service, id = running
    first = service.processes("child")
    kill(service.processes(role))
    service.api.streaming(id, attempt=2)
    service.api.ok("POST", f"/v1/jobs/{id}/cancel")
    points = service.api.points(id)
    assert [(p["attempt"], p["iteration"]) for p in points] == [(2, n) for n in range(len(points))]
    assert not any(map(is_alive, first))


@pytest.mark.parametrize("fault", ["redis", "flush"])
def test_losing_redis_costs_a_running_job_no_point_and_a_queued_job_no_turn(running, fault):
    service, id = running
    api = service.api
    waiting = api.submit_endless(api.job(id)["dataset"], max_iter=200_000, tol=1)
    kill(service.processes("redis")) if fault == "redis" else service.redis().flushall()
    points = eventually(lambda: api.get(f"/v1/jobs/{id}/progress").json().get("points"))
    assert (points[0]["attempt"], points[0]["iteration"]) == (1, 0)
    api.ok("POST", f"/v1/jobs/{id}/cancel")
    assert api.ended(waiting)["status"] == "succeeded"


def test_a_job_that_always_dies_fails_and_says_why(running):
    service, id = running
    for attempt in range(1, 6):
        service.api.streaming(id, attempt)
        kill(service.processes("child"))
    error = service.api.ended(id)["error"]
    assert error["code"] == "worker_died"
    assert "SIGKILL" in error["detail"]


def test_without_redis_nothing_is_accepted_and_results_are_still_served(start_service, tmp_path):
    first = start_service()
    dataset = first.api.upload(*blobs())
    id = first.api.fit(dataset)
    first.kill_everything()
    service = start_service(workers=0, redis_url=f"unix://{tmp_path}/nothing.sock")
    before = service.stored_files()
    assert service.api.post("/v1/jobs", json={"dataset": dataset}).status_code == 503
    assert service.api.get("/readyz").json()["code"] == "redis_unavailable"
    assert service.stored_files() == before
    assert service.api.result(id)["W"]


def test_a_store_that_is_gone_gives_503_not_404(start_service):
    service = start_service(workers=0)
    dataset = service.api.upload(*blobs())
    away = service.store.rename(service.store.with_name("away"))
    for url in ("/readyz", f"/v1/datasets/{dataset}", "/v1/jobs"):
        assert service.api.get(url).status_code == 503
    assert service.api.post("/v1/datasets", content=as_npz(*blobs())).status_code == 503
    away.rename(service.store)
    assert service.api.get(f"/v1/datasets/{dataset}").status_code == 200


@pytest.mark.skipif(sys.platform != "linux", reason="needs prlimit")
def test_a_write_that_finds_no_room_gives_507_and_leaves_nothing(start_service):
    service = start_service(workers=0)
    service.processes("api")[0].rlimit(resource.RLIMIT_FSIZE, (4000, 4000))
    assert service.api.post("/v1/fit", content=as_npz(*blobs(n=900))).status_code == 507
    assert service.stored_files() == set()
    assert service.api.get("/readyz").json()["code"] == "store_full"


@pytest.mark.skipif(sys.platform != "linux", reason="needs prlimit")
def test_a_job_ends_though_there_is_no_room_for_its_points(start_service):
    service = start_service(workers=1)
    api = service.api
    dataset = api.upload(*blobs())
    for each in service.processes("api") + service.processes("worker"):
        each.rlimit(resource.RLIMIT_FSIZE, (50_000, 50_000))
    canceled = api.submit_endless(dataset)
    eventually(lambda: (api.job(canceled)["progress"] or {}).get("index", 0) > 1000)
    api.ok("POST", f"/v1/jobs/{canceled}/cancel")
    done = api.submit_endless(dataset, max_iter=1000)
    for id, status in ((canceled, "canceled"), (done, "succeeded")):
        job = api.ended(id)
        assert (job["status"], api.points(id)) == (status, [])
        assert "disk was full" in job["warnings"][-1]
    assert api.result(done)["W"]


def test_clean_restarts_do_not_count_against_a_job(start_service):
    service = start_service(workers=1)
    id = service.api.submit_endless(service.api.upload(*blobs()))
    for attempt in range(1, 6):
        service.api.streaming(id, attempt)
        worker = service.processes("worker")[0]
        worker.terminate()
        eventually(lambda: any(service.store.rglob(f"fit-{attempt}-*")))  # noqa: B023
        worker.terminate()
    service.api.streaming(id, 6)


def test_where_a_fork_is_unsafe_jobs_are_spawned_and_end_with_their_worker(start_service):
    as_on_macos = after_running("import multiprocessing; multiprocessing.set_start_method('spawn')")
    with running_redis() as url:
        service = start_service(workers=0, redis_url=url)
        settings = environment(redis_url=url, store_url=service.store)
        with process([*as_on_macos, "worker"], env=settings) as worker:
            dataset = service.api.upload(*blobs())
            assert service.api.fit(dataset)
            service.api.streaming(service.api.submit_endless(dataset))
            family = psutil.Process(worker.pid).children()
            assert all("multiprocessing" in " ".join(each.cmdline()) for each in family)
        eventually(lambda: not any(map(is_alive, family)))


def test_redis_does_not_grow_with_finished_jobs(start_service):
    service = start_service()
    dataset = service.api.upload(*blobs())
    ids = [service.api.fit(dataset) for _ in range(20)]
    store = service.redis()
    eventually(lambda: not any(store.keys(f"*{id}*") for id in ids))
    assert store.dbsize() < 12


class Chaos:
    """A service under fire, and a client that keeps trying."""

    def __init__(self, start_service):
        self._start = start_service
        self.service = start_service()

    def strike(self, fault, rng):
        if fault == "everything":
            self.service.kill_everything()
            self.service = self._start()
        elif fault == "flush":
            with suppress(redis.RedisError, psutil.Error):
                self.service.redis().flushall()
        else:
            kill([rng.choice(eventually(lambda: self.service.processes(fault)))])

    def submit(self, key, body):
        def accepted():
            with suppress(httpx.TransportError), Api(self.service.url) as api:
                reply = api.post("/v1/jobs", json=body, headers={"Idempotency-Key": key})
                assert reply.status_code in (201, 202, 503), reply.text
                return reply.json().get("id")

        return eventually(accepted, 120)


@pytest.mark.timeout(3600)
def test_random_kills_lose_no_job(start_service, api):
    """FISHERLENS_TEST_KILLS=50 is the long run, of 200 jobs."""
    kills, rng = int(os.environ.get("FISHERLENS_TEST_KILLS", 6)), random.Random(7)
    table, chaos = blobs(n=300, d=8), Chaos(start_service)
    dataset = chaos.service.api.upload(*table)
    kinds = [ENDLESS | {"max_iter": 6000}, {"method": "divergence"}, {"cv": 3}, {"method": "lda"}]
    faults = [FAULTS[number % len(FAULTS)] for number in range(kills)]
    rng.shuffle(faults)
    submitted = []
    with ThreadPoolExecutor(4) as pool:
        for number, fault in enumerate(faults):
            submitted += [
                pool.submit(chaos.submit, f"{number} {kind}", {"dataset": dataset, **options})
                for kind, options in enumerate(kinds)
            ]
            time.sleep(rng.uniform(0, 0.4))
            chaos.strike(fault, rng)
    ids = [future.result() for future in submitted]
    survivor = Api(chaos.service.url)
    eventually(lambda: survivor.get("/readyz").is_success)
    assert {survivor.ended(id)["status"] for id in ids} == {"succeeded"}
    assert len(survivor.ok("GET", "/v1/jobs?limit=1000")["items"]) == len(ids)
    calm = [api.fit(api.upload(*table), **options) for options in kinds]
    for number, id in enumerate(ids):
        undisturbed = calm[number % len(kinds)]
        assert survivor.result(id) == api.result(undisturbed)
        assert [p["J"] for p in survivor.points(id)] == [p["J"] for p in api.points(undisturbed)]
