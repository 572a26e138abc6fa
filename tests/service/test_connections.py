"""No caller's streams, waits or silent connections take the service from the others."""

import asyncio
import socket
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from pathlib import Path

import pytest
import redis

from fisherlens.api.following import redis_watch
from fisherlens.client import Client
from fisherlens.jobs.backend import Backend
from fisherlens.jobs.ending import cancel_job
from fisherlens.jobs.records import StoredJob
from fisherlens.processes import allow_descriptors
from fisherlens.settings import Settings
from tests.harness import FISHERLENS, WINE, Api, Service, blobs, eventually, running_redis

KEYS = "ann:a,bob:b"
WAIT = "Prefer: wait=300"
LAST_CHUNK = b"0\r\n\r\n"
LARGE_REPLY = "/docs-assets/swagger-ui-bundle.js"


def under_ulimit(flags):
    return ("sh", "-c", f'ulimit {flags} && exec "$@"', "sh", *FISHERLENS, "serve")


@pytest.fixture(scope="module")
def roomy(tmp_path_factory):
    """Only its soft limit on descriptors is low. Its TMPDIR is too long a path for a socket."""
    allow_descriptors(4096)
    folder = tmp_path_factory.mktemp("roomy")
    settings = {"api_keys": KEYS, "TMPDIR": folder / ("long" * 30)}
    settings["TMPDIR"].mkdir()
    with Service(folder, workers=1, command=under_ulimit("-Sn 256"), **settings) as service:
        yield service


@pytest.fixture(scope="module")
def cramped(tmp_path_factory):
    """It has 128 descriptors, little patience and no workers, so its jobs stay queued."""
    folder = tmp_path_factory.mktemp("cramped")
    settings = {"api_keys": KEYS, "max_idle_seconds": 1}
    with Service(folder, workers=0, command=under_ulimit("-n 128"), **settings) as service:
        yield service


@contextmanager
def caller(service, key):
    with Api(service.url, key) as api:
        api.headers["Connection"] = "close"  # each request must find room for a new connection
        yield api


def endless_jobs(service, count=1, key="a"):
    with caller(service, key) as api:
        dataset = api.upload(*blobs())
        return [api.submit_endless(dataset) for _ in range(count)]


def head(path, *headers, method="GET", key="a"):
    lines = [f"{method} {path} HTTP/1.1", "Host: x", f"Authorization: Bearer {key}", *headers]
    return "\r\n".join([*lines, "", ""]).encode()


@pytest.fixture
def connect():
    def open_one(service, data=b""):
        client = stack.enter_context(socket.socket())
        client.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, 2**15)
        client.settimeout(60)
        client.connect(("127.0.0.1", int(service.url.rpartition(":")[2])))
        client.sendall(data)
        return client

    with ExitStack() as stack:
        yield open_one


def read_until(client, mark):
    data = b""
    while mark not in data:
        piece = client.recv(2**16)
        assert piece, data[-300:]
        data += piece
    return data


def status(client):
    return int(client.recv(12, socket.MSG_WAITALL).split()[1])


def is_held(service, client):
    peers = (each.raddr for each in service.processes("api")[0].net_connections())
    return client.getsockname() in peers


def test_thousands_of_followers_share_one_watch_and_harm_no_one(roomy, connect):
    running, queued = endless_jobs(roomy, 2)
    waits = [connect(roomy, head(f"/v1/jobs/{queued}", WAIT)) for _ in range(100)]
    quiet = [connect(roomy, head(f"/v1/jobs/{queued}/events")) for _ in range(1900)]
    unread = [connect(roomy, head(f"/v1/jobs/{running}/events")) for _ in range(100)]
    with caller(roomy, "b") as bob:
        assert bob.get("/healthz").status_code == 200
        assert bob.upload(*blobs())
    assert {status(each) for each in quiet + unread} == {200}
    assert roomy.redis().info()["connected_clients"] < 100
    read_until(unread[-1], b"event: point")
    for each in unread:
        each.close()
    with caller(roomy, "a") as ann:
        ann.ok("POST", f"/v1/jobs/{queued}/cancel")
        ann.delete(f"/v1/jobs/{running}")
    for each in waits + quiet:
        read_until(each, b'"canceled"')
    assert "Traceback" not in roomy.log


def test_a_stream_on_a_queued_job_has_points_while_it_runs(roomy, connect):
    first, second = endless_jobs(roomy, 2)
    stream = connect(roomy, head(f"/v1/jobs/{second}/events"))
    assert status(stream) == 200
    with caller(roomy, "a") as ann:
        ann.delete(f"/v1/jobs/{first}")
        assert b'"iteration":0,' in read_until(stream, b"\nid: ")
        ann.delete(f"/v1/jobs/{second}")
    assert b"event: end" not in read_until(stream, LAST_CHUNK)


def test_a_long_tmpdir_is_no_obstacle(roomy):
    assert roomy.api.get("/readyz").status_code == 200


def test_workers_are_not_given_the_keys(roomy):
    assert roomy.processes("worker")[0].environ()["FISHERLENS_API_KEYS"] == ""


def test_a_key_cannot_share_the_stream_of_another(cramped, connect):
    path = f"/v1/jobs/{endless_jobs(cramped)[0]}/events"
    assert status(connect(cramped, head(path))) == 200
    assert status(connect(cramped, head(path, key="b"))) == 404


def test_a_key_past_its_share_is_refused_and_others_are_not(cramped, connect):
    ids = endless_jobs(cramped, 5)
    paths = [f"/v1/jobs/{id}/events" for id in ids] * 12
    statuses = [status(connect(cramped, head(path))) for path in paths]
    assert statuses == [200] * 36 + [429] * 24
    with caller(cramped, "a") as ann:
        refusal = ann.get(f"/v1/jobs/{ids[0]}", headers={"Prefer": "wait=300"})
        accepted = ann.post("/v1/fit", content=WINE.read_bytes(), headers={"Prefer": "wait=300"})
    assert (refusal.status_code, refusal.json()["code"]) == (429, "too_many_waits")
    assert accepted.status_code == 202
    with Client(cramped.url, key="a") as client:
        assert client.job(ids[0], wait=30).status == "queued"
    (other,) = endless_jobs(cramped, key="b")
    assert status(connect(cramped, head(f"/v1/jobs/{other}/events", key="b"))) == 200


def test_idle_connections_give_way_to_new_callers(cramped, connect):
    stream = connect(cramped, head(f"/v1/jobs/{endless_jobs(cramped)[0]}/events"))
    assert status(stream) == 200
    for _ in range(300):
        connect(cramped)
    assert endless_jobs(cramped, key="b")
    assert is_held(cramped, stream)


def test_only_silent_connections_are_closed(cramped, connect):
    (id,) = endless_jobs(cramped)
    table = WINE.read_bytes()
    upload = head("/v1/datasets", f"Content-Length: {len(table)}", method="POST")
    wait = connect(cramped, head(f"/v1/jobs/{id}", WAIT))
    stream = connect(cramped, head(f"/v1/jobs/{id}/events"))
    beginnings = (b"", upload[:30], upload + table[:100], head(LARGE_REPLY))
    silent = [connect(cramped, data) for data in beginnings]
    slow_upload = connect(cramped, upload)
    slow_reader = connect(cramped, head(LARGE_REPLY, "Connection: close"))
    with ThreadPoolExecutor() as pool:
        download = pool.submit(read_slowly, slow_reader)
        for start in range(0, len(table), 400):
            slow_upload.sendall(table[start : start + 400])
            time.sleep(0.1)
        assert status(slow_upload) == 201
    with caller(cramped, "a") as ann:
        assert download.result().endswith(ann.get(LARGE_REPLY).content)
        eventually(lambda: not any(is_held(cramped, each) for each in silent))
        ann.ok("POST", f"/v1/jobs/{id}/cancel")
    read_until(wait, b'"canceled"')
    read_until(stream, b"event: end")


def read_slowly(client):
    pieces = []
    with client.makefile("rb") as file:
        while piece := file.read(50_000):
            pieces.append(piece)
            time.sleep(0.1)
    return b"".join(pieces)


@pytest.mark.parametrize("fault", ["suspend", "kill"])
def test_an_end_that_redis_never_tells_is_found_in_the_store(cramped, connect, fault):
    (id,) = endless_jobs(cramped)
    wait = connect(cramped, head(f"/v1/jobs/{id}", WAIT))
    stream = connect(cramped, head(f"/v1/jobs/{id}/events"))
    assert status(stream) == 200
    (server,) = cramped.processes("redis")
    with running_redis() as url, ExitStack() as afterwards:
        getattr(server, fault)()
        if fault == "suspend":
            afterwards.callback(server.resume)
        elsewhere = Backend(Settings(redis_url=url, store_url=str(cramped.store)))
        cancel_job(elsewhere, elsewhere.store.get(StoredJob, "ann", id))
        read_until(wait, b'"canceled"')
        read_until(stream, b"event: end")
    eventually(lambda: cramped.api.get("/readyz").is_success)


@pytest.mark.parametrize("has_rung", [False, True])
def test_the_watch_leaves_a_redis_that_has_become_a_replica(monkeypatch, has_rung):
    monkeypatch.setattr(redis_watch, "_RING_SECONDS", 0.1)
    monkeypatch.setattr(redis_watch, "_BELL_SECONDS", 1)

    async def watch_through_failover(watch):
        running = asyncio.create_task(watch.run())
        async with asyncio.timeout(30):
            before = asyncio.create_task(watch.wait_for_entry("before"))
            if has_rung:  # so that it has a connection to the old server to be told READONLY on
                await asyncio.to_thread(eventually, lambda: old.keys("*bell*"))
            old.xadd("before", {"entry": 1})
            await before
            old.replicaof(*nowhere.getsockname())
            name.unlink()
            name.symlink_to(new_url.removeprefix("unix://"))
            await watch.wait_for_entry("after")
        running.cancel()

    with running_redis() as old_url, running_redis() as new_url, socket.socket() as nowhere:
        nowhere.bind(("127.0.0.1", 0))
        old = redis.Redis.from_url(old_url)
        redis.Redis.from_url(new_url).xadd("after", {"entry": 1})
        name = Path(old_url.removeprefix("unix://")).with_name("primary")
        name.symlink_to(old_url.removeprefix("unix://"))
        watch = redis_watch.RedisWatch(Settings(redis_url=f"unix://{name}"))
        asyncio.run(watch_through_failover(watch))


def test_stopping_answers_waits_and_ends_streams(cramped, connect):
    (id,) = endless_jobs(cramped)
    wait = connect(cramped, head(f"/v1/jobs/{id}", WAIT))
    stream = connect(cramped, head(f"/v1/jobs/{id}/events"))
    assert status(stream) == 200
    cramped.processes("api")[0].terminate()
    read_until(wait, b'"queued"')
    read_until(stream, LAST_CHUNK)
    assert "Traceback" not in cramped.log
