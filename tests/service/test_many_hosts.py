"""APIs and workers that share one Redis and one S3 store, and no folder."""

from contextlib import ExitStack

import numpy as np
import pytest
from numpy.testing import assert_allclose

import fisherlens
from tests.harness import (
    FISHERLENS,
    Service,
    as_npz,
    blobs,
    environment,
    eventually,
    process,
    running_redis,
)
from tests.s3 import running_s3


@pytest.fixture(scope="module")
def shared():
    """The settings that every host has."""
    with running_s3() as bucket, running_redis() as redis_url:
        yield bucket | {"redis_url": redis_url}


@pytest.fixture(scope="module")
def hosts(shared, tmp_path_factory):
    with ExitStack() as stack:
        for _ in range(2):
            stack.enter_context(process([*FISHERLENS, "worker"], env=environment(**shared)))
        services = [
            stack.enter_context(Service(tmp_path_factory.mktemp("host"), workers=0, **shared))
            for _ in range(2)
        ]
        yield [service.api for service in services]
        assert not any(service.store.exists() for service in services)


def test_one_host_serves_what_another_took_and_sees_it_deleted(hosts):
    first, second = hosts
    X, y = blobs(n=30_000, d=100)  # large enough to be uploaded in parts
    id = second.fit(first.upload(X, y))
    assert_allclose(first.result(id)["W"], fisherlens.fit(X, y).W, atol=1e-9)
    assert first.points(id) == second.points(id) != []
    assert first.ok("GET", "/v1/jobs?limit=1")["items"][0]["id"] == id
    second.delete(f"/v1/jobs/{id}")
    eventually(lambda: first.get(f"/v1/jobs/{id}/W").status_code == 404, 10)


def test_an_idempotency_key_holds_across_hosts(hosts):
    request = {"content": as_npz(*blobs()), "headers": {"Idempotency-Key": "once"}}
    assert len({api.ok("POST", "/v1/fit", **request)["id"] for api in hosts}) == 1


@pytest.mark.parametrize(
    ("shape", "options"),
    [
        ({"n": 2000, "d": 12}, {}),
        ({"n": 2000, "d": 12}, {"method": "lda", "priors": "uniform"}),
        ({"n": 60, "d": 500}, {"cv": 0}),
    ],
    ids=["tall", "priors", "wide"],
)
def test_ten_shards_give_the_whole_tables_w(hosts, shape, options):
    api, (X, y) = hosts[0], blobs(**shape)
    parts = np.array_split(np.argsort(y), 10)  # most shards lack most classes
    shards = [api.upload(X[part], y[part]) for part in parts]
    whole, merged = (
        api.result(api.fit(dataset, shrinkage=0.1, **options))["W"]
        for dataset in (api.upload(X, y), shards)
    )
    assert_allclose(merged, whole, rtol=0, atol=1e-9)


def test_a_missing_bucket_is_not_ready(shared, start_service):
    api = start_service(workers=0, **shared | {"store_url": "s3://nothing"}).api
    assert api.get("/readyz").status_code == 503
    assert api.get("/v1/jobs/job_" + "0" * 26).status_code == 503
