"""Redis may be absent, frozen, demoted to a replica, or of the wrong kind."""

import tempfile
from contextlib import ExitStack
from pathlib import Path

import pytest
import redis

from tests.harness import blobs, eventually, refusal_to_start, running_redis


@pytest.fixture
def address():
    """A link to a socket, which is moved as the name of a server is in a failover."""
    with tempfile.TemporaryDirectory() as folder:
        yield Path(folder) / "link.sock"


def point(address, url):
    address.unlink(missing_ok=True)
    address.symlink_to(url.removeprefix("unix://"))


def workers(service):
    return service.api.get("/readyz").json().get("workers")


def test_a_frozen_redis_does_not_hang_requests_after_a_look_at_the_workers(start_service):
    service = start_service(workers=1)
    api = service.api
    id = api.fit(api.upload(*blobs()))
    api.ok("GET", "/readyz")
    api.get("/metrics")
    service.redis().client_kill_filter(_type="normal")  # new connections take the pool's timeout
    server = service.processes("redis")[0]
    server.suspend()
    try:
        assert api.ok("GET", f"/v1/jobs/{id}/W", timeout=3)
        assert api.get("/readyz", timeout=30).json()["code"] == "redis_unavailable"
    finally:
        server.resume()


def test_workers_start_without_redis_and_follow_it_through_a_failover(start_service, address):
    service = start_service(workers=1, redis_url=f"unix://{address}")
    api = service.api
    dataset = api.upload(*blobs())
    with ExitStack() as stack:
        first, second = (stack.enter_context(running_redis()) for _ in range(2))
        point(address, first)
        eventually(lambda: workers(service))
        long = api.submit_endless(dataset)
        api.streaming(long)

        redis.Redis.from_url(first).replicaof("127.0.0.1", service.api.base_url.port)
        refusal = api.get("/readyz")
        assert refusal.status_code == 503
        assert "read-only" in refusal.json()["detail"]
        waiting = api.submit(dataset)

        point(address, second)
        assert api.ended(waiting)["status"] == "succeeded"
        assert workers(service) == 1
        api.streaming(long)  # the same attempt, on the new server
    assert "restarting" not in service.log


@pytest.mark.parametrize(("command", "database"), [("serve", 0), ("worker", 0), ("worker", 1)])
def test_a_cluster_is_refused_by_name(tmp_path, command, database):
    with running_redis("--cluster-enabled", "yes", "--bind", "127.0.0.1") as url:
        words = [command, "--port", "0"] if command == "serve" else [command]
        said = refusal_to_start(*words, redis_url=f"{url}?db={database}", store_url=tmp_path)
    assert "cluster mode" in said
