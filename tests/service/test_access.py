"""No stranger gets in."""

import re
import subprocess

import httpx
import pytest

from tests.harness import FISHERLENS, Api, Service, blobs, environment

ALICE, BOB, CAROL = "alices-secret-key", "bobs-secret-key", "carols-secret-key"
PUBLIC = {"/healthz", "/readyz", "/v2/health/live", "/v2/health/ready"}


@pytest.fixture(scope="module")
def keyed(tmp_path_factory):
    keys = f"{ALICE}, {BOB},carol:{CAROL},carol:{CAROL}-2"
    with Service(tmp_path_factory.mktemp("keyed"), api_keys=keys, log_level="DEBUG") as service:
        yield service


@pytest.fixture(scope="module")
def alices(keyed):
    api = Api(keyed.url, ALICE)
    dataset = api.upload(*blobs())
    id = api.fit(dataset)
    api.result(id)  # now cached
    return {"dataset": dataset, "job": id}


def every_route(service, things):
    for path, operations in service.api.ok("GET", "/openapi.json")["paths"].items():
        id = things["dataset" if "datasets" in path else "job"]
        for method in operations:
            yield method, path, re.sub(r"{\w+}", id, path.replace("{version}", "1"))


@pytest.mark.parametrize("key", [None, "wrong"])
def test_every_route_needs_a_key(keyed, alices, key):
    routes = [*every_route(keyed, alices), ("get", "/", "/")]
    assert len(routes) > 20
    for method, path, url in routes:
        reply = Api(keyed.url, key).request(method, url)
        assert reply.status_code == (200 if path in PUBLIC else 401), path


def test_no_route_shows_anothers_things(keyed, alices):
    bob = Api(keyed.url, BOB)
    for method, path, url in every_route(keyed, alices):
        reply = bob.request(method, url, json={"X": [[1, 2, 3, 4]]})
        if "{" in path:
            assert reply.status_code == 404, path
        else:
            assert not any(id in reply.text for id in alices.values()), path
    mine = bob.upload(*blobs())
    for url, body in (
        ("/v1/jobs", {"dataset": alices["dataset"]}),
        ("/v1/jobs", {"dataset": [mine, alices["dataset"]]}),
        ("/v1/jobs", {"dataset": mine, "method": "mlse", "source": alices["job"]}),
        (f"/v1/jobs/{bob.fit(mine)}/score", {"dataset": alices["dataset"]}),
    ):
        assert bob.post(url, json=body).status_code == 404
    assert Api(keyed.url, ALICE).job(alices["job"])["status"] == "succeeded"


def test_idempotency_keys_are_each_owners_own(keyed):
    request = {"json": {"X": [[1], [2]], "y": ["a", "b"]}, "headers": {"Idempotency-Key": "same"}}
    ids = {Api(keyed.url, key).ok("POST", "/v1/datasets", **request)["id"] for key in (ALICE, BOB)}
    assert len(ids) == 2


def test_a_named_key_can_be_replaced(keyed):
    dataset = Api(keyed.url, CAROL).upload(*blobs())
    assert Api(keyed.url, f"{CAROL}-2").get(f"/v1/datasets/{dataset}").status_code == 200


def test_basic_works_but_not_from_another_sites_page(keyed, alices):
    url, auth = f"/v1/jobs/{alices['job']}/cancel", httpx.BasicAuth("anyone", ALICE)
    assert keyed.api.post(url, auth=auth, headers={"Origin": keyed.url}).status_code == 200
    assert keyed.api.post(url, auth=auth, headers={"Origin": "http://a.example"}).status_code == 403


@pytest.mark.usefixtures("alices")
def test_keys_are_neither_logged_nor_stored(keyed):
    files = keyed.stored_files()
    stored = b"".join(bytes(path) + (keyed.store / path).read_bytes() for path in files)
    assert ALICE not in keyed.log
    assert ALICE.encode() not in stored


@pytest.mark.parametrize(
    ("headers", "status"),
    [
        ({"Host": "localhost:1"}, 200),
        ({"Host": "[::1]:1"}, 200),
        ({"Host": "a.example"}, 403),
        ({"Host": "127.0.0.1.a.example"}, 403),
        ({"Origin": "http://a.example"}, 403),
        ({"Origin": "http://127.0.0.1:1"}, 403),
        ({"Origin": "null"}, 403),
    ],
)
def test_with_no_keys_only_this_machines_pages_may_call(api, headers, status):
    assert api.get("/v1/jobs", headers=headers).status_code == status


def test_with_no_keys_it_will_not_listen_beyond_loopback(tmp_path):
    command = [*FISHERLENS, "serve", "--host", "0.0.0.0", "--port", "0", "--data-dir", tmp_path]
    run = subprocess.run(command, env=environment(), capture_output=True, text=True, timeout=60)
    assert run.returncode != 0
    assert "FISHERLENS_API_KEYS" in run.stderr
