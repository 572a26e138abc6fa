"""A small request that unpacks to much, or asks for much, takes no more than its share."""

import gzip
import io
import json
import threading
import tracemalloc
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager

import anyio
import numpy as np
import polars as pl
import pytest

import fisherlens
from fisherlens.api.footprint import footprint
from fisherlens.api.json_pieces import json_pieces, to_json
from fisherlens.api.turns import LIGHT_BYTES, Turns, claim, has_turn
from tests.harness import Api, Service, blobs

MEBIBYTE = 2**20
LIMIT = 64 * MEBIBYTE
JSON = {"Content-Type": "application/json"}
CLASSES = 200


@pytest.fixture(scope="module")
def limited(tmp_path_factory):
    folder = tmp_path_factory.mktemp("limited")
    with Service(folder, workers=1, max_upload_bytes=LIMIT, api_keys="one-key,another") as service:
        yield service


@pytest.fixture(scope="module")
def api(limited):
    with Api(limited.url, "one-key") as client:
        yield client


@pytest.fixture(scope="module")
def job(api):
    return api.fit(api.upload(*blobs(n=5 * CLASSES, d=2, c=CLASSES)), cv=0)


@pytest.fixture(scope="module")
def model(api, job):
    return fisherlens.Model.from_bytes(api.get(f"/v1/jobs/{job}/model").content)


@contextmanager
def growing_less_than(service, size):
    (process,) = service.processes("api")
    before = process.memory_info().rss
    done = threading.Event()

    def watch():
        peak = before
        while not done.wait(0.005):
            peak = max(peak, process.memory_info().rss)
        return peak

    with ThreadPoolExecutor() as pool:
        peak = pool.submit(watch)
        try:
            yield
        finally:
            done.set()
    assert peak.result() - before < size


def saved(save, *arguments, **keywords):
    file = io.BytesIO()
    save(file, *arguments, **keywords)
    return file.getvalue()


def rows(count):
    return np.random.default_rng(0).normal(size=(count, 2))


def test_a_repeated_text_is_refused_before_it_is_unpacked(limited, api):
    frame = pl.DataFrame({"a": np.arange(5000.0)}).with_columns(note=pl.lit("x" * 100_000))
    content = saved(frame.write_parquet, statistics=False)
    with growing_less_than(limited, LIMIT):
        reply = api.post("/v1/datasets", content=content)
    assert reply.status_code == 413
    assert "FISHERLENS_MAX_UPLOAD_BYTES" in reply.json()["detail"]


def test_work_that_starts_again_in_a_turn_keeps_its_fields_and_key(api):
    X = np.zeros((8000, 100))
    X[:4] = np.arange(400).reshape(4, 100) / 400
    content = saved(np.savez_compressed, X=X, y=np.arange(len(X)) % 2)
    assert len(content) < LIGHT_BYTES < X.nbytes
    request = {"content": content, "params": {"ignore": "1"}, "headers": {"Idempotency-Key": "k"}}
    first = api.ok("POST", "/v1/datasets", **request)
    assert len(first["features"]) == 99
    assert api.ok("POST", "/v1/datasets", **request)["id"] == first["id"]


def test_a_large_reply_is_never_whole_in_memory(limited, api, job):
    with growing_less_than(limited, LIMIT):
        reply = api.post(f"/v1/jobs/{job}/predict", content=saved(np.save, rows(20_000)))
    assert len(reply.content) == int(reply.headers["Content-Length"]) > LIMIT


@pytest.mark.parametrize("format", ["json", "csv", "npy"])
def test_a_reply_in_pieces_holds_every_answer(api, job, model, format):
    X = rows(6000)
    X[-1, 0] = np.nan
    query = {"format": format, "reject": 0}
    reply = api.post(f"/v1/jobs/{job}/predict", content=saved(np.save, X), params=query)
    if format == "npy":
        found = np.load(io.BytesIO(reply.content))
    elif format == "csv":
        found = pl.read_csv(reply.content).select(r"^p\(.*$").to_numpy()
    else:
        found = np.array(reply.json()["probabilities"], float)
        assert reply.json()["labels"] == model.predict(X, reject=0).tolist()
    np.testing.assert_allclose(found, model.predict_proba(X, reject=0), atol=1e-12)


def test_packed_tensors_get_a_large_binary_reply(api, job, model):
    X = rows(12_000)
    tensor = {"name": "X", "datatype": "FP64", "shape": X.shape, "data": X.ravel().tolist()}
    binary = {"name": "probabilities", "parameters": {"binary_data": True}}
    body = json.dumps({"inputs": [tensor], "outputs": [{"name": "Y"}, binary]})
    content = gzip.compress(body.encode() + b" " * LIGHT_BYTES, 1)
    reply = api.post(
        f"/v2/models/{job}/infer", content=content, headers={"Content-Encoding": "gzip"}
    )
    split = int(reply.headers["Inference-Header-Content-Length"])
    Y = json.loads(reply.content[:split])["outputs"][0]["data"]
    np.testing.assert_allclose(Y, model.transform(X).ravel())
    found = np.frombuffer(reply.content[split:])
    np.testing.assert_allclose(found, model.predict_proba(X).ravel(), atol=1e-12)


def test_a_long_label_counts_for_each_row(api):
    X, _ = blobs(n=20, d=2, c=2)
    id = api.fit(api.upload(X, np.tile(["a", "b" * 50_000], 10)))
    reply = api.post(f"/v1/jobs/{id}/predict", content=saved(np.save, rows(2000)))
    assert reply.status_code == 413
    assert f"at most {LIMIT // 50_000:,} rows" in reply.json()["detail"]


def test_unknown_labels_give_a_small_score(api, job):
    y = ["class 0"] * 10 + [f"other {row // 2}" for row in range(4000)]
    reply = api.post(f"/v1/jobs/{job}/score", json={"X": rows(len(y)).tolist(), "y": y})
    assert reply.json()["n_samples"] == len(y)
    assert len(reply.content) < MEBIBYTE


def test_unread_replies_hold_up_only_their_owners_large_work(limited, api, job):
    path = f"/v1/jobs/{job}/predict"
    large = saved(np.save, rows(20_000))
    packed = saved(np.savez_compressed, X=np.arange(10**6).reshape(-1, 100) % 7 / 2)
    with ThreadPoolExecutor() as pool, Api(limited.url, "another") as other:
        with api.stream("POST", path, content=large):
            api.ok("POST", path, json={"X": [[0, 0]]})
            waiting = pool.submit(api.post, "/v1/datasets", content=packed)
            other.ok("POST", "/v1/datasets", content=packed)
            assert not waiting.done()
        assert waiting.result(60).status_code == 201


@pytest.mark.parametrize("depth", [40, 300, 5000])
@pytest.mark.parametrize("rows", ["", '"X": [' + "[1, 2], " * 500 + "[1, 2]],"], ids=["", "rows"])
def test_every_door_refuses_deep_json(api, job, depth, rows):
    body = f'{{{rows} "priors": {'{"a":' * depth}1{"}" * depth}}}'
    paths = ["/v1/fit", "/v1/jobs", "/v1/datasets", f"/v2/models/{job}/infer"]
    paths += [f"/v1/jobs/{job}/{action}" for action in ("transform", "predict", "score")]
    for path in paths:
        for headers in (JSON, JSON | {"Idempotency-Key": "deep"}):
            reply = api.post(path, content=body, headers=headers)
            assert (reply.status_code, reply.json()["code"]) == (422, "invalid_json"), path


def test_deep_json_in_a_form_is_refused(api):
    fields = {"priors": '{"a":' * 150_000}
    assert api.post("/v1/fit", files={"file": b"a\n1\n"}, data=fields).status_code == 422


def test_an_owner_leaves_a_turn_for_the_others():
    turns = Turns(each=2, most_unsent=0)
    release = threading.Event()
    holders = []

    def hold():
        claim(LIGHT_BYTES + 1)
        holders.append(has_turn())
        release.wait(60)

    async def main():
        async with anyio.create_task_group() as group:
            for _ in range(50):
                group.start_soon(turns.run, "greedy", hold)
            with ExitStack() as stack, anyio.fail_after(60):
                stack.callback(release.set)
                while len(holders) < 2:
                    await anyio.sleep(0.01)
                assert not await turns.run("greedy", has_turn)
                assert await turns.run("other", has_turn, LIGHT_BYTES + 1)
                assert len(holders) == 2

    anyio.run(main)
    assert holders == [True] * 50


def test_pieces_of_json_are_small_and_join_to_the_whole(model):
    document = {
        "result": model.result,
        "columns": np.asfortranarray(rows(100_000)),
        "texts": [None, "x" * 50_000] * 100,
        "nothing": [[], {}, np.empty((0, 2))],
    }
    pieces = list(json_pieces(document))
    assert b"".join(pieces) == to_json(document)
    assert max(map(len, pieces)) < 2 * MEBIBYTE
    assert json.loads(to_json(model.result)) == model.result.model_dump(mode="json")


@pytest.mark.parametrize("shape", [(6, 20_000, 2), (400, 100, 100)], ids=["wide", "many classes"])
def test_the_cache_counts_what_a_model_holds(shape):
    X, y = blobs(*shape)
    file = fisherlens.fit(X, y, cv=0).to_bytes()
    tracemalloc.start()
    model = fisherlens.Model.from_bytes(file)
    model.answer(X[:1])
    held, _ = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert 0.9 * held < footprint(model) < 1.5 * held
