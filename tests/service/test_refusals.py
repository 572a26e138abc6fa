"""Bad requests get a problem document that names the cause, and leave nothing behind."""

import gzip
import re

import pytest

from tests.harness import WINE, Api, Service, as_npz, blobs, eventually

X, Y = blobs()
TABLE = WINE.read_bytes()


def refusal(reply, status):
    assert reply.status_code == status, reply.text
    assert reply.headers["content-type"] == "application/problem+json"
    assert reply.json()["status"] == status
    return f"{reply.json()['code']}: {reply.json()['detail']}"


@pytest.fixture
def unchanged_store(service):
    eventually(lambda: not any(service.store.glob("open/*")))  # earlier tests' jobs have ended
    before = service.stored_files()
    yield
    assert service.stored_files() <= before


@pytest.mark.usefixtures("unchanged_store")
@pytest.mark.parametrize(
    ("fields", "named"),
    [
        ({"shrinkge": "0"}, "shrinkge"),
        ({"method": "lda", "alpha": "1"}, "alpha"),
        ({"method": "pca"}, "pca"),
        ({"shrinkage": "nan"}, "shrinkage"),
        ({"n_components": "3"}, "min-error"),
        ({"priors": '{"cultivar 9": 1}'}, "cultivar"),
        ({"label": "nowhere"}, "nowhere"),
        ({"label": "none"}, "label"),
        ({"time_limit": "0"}, "time_limit"),
        ({"source": "job_1"}, "source"),
        ({"method": "mlse"}, "source"),
    ],
)
def test_bad_options_are_refused_before_queueing(api, fields, named):
    assert named in refusal(api.post("/v1/fit", files={"file": TABLE}, data=fields), 422)


@pytest.mark.usefixtures("unchanged_store")
@pytest.mark.parametrize(
    "file",
    [
        b"",
        bytes(range(256)) * 9,
        gzip.compress(TABLE)[:500],
        as_npz(X, Y)[:500],
        TABLE.replace(b"13.16,", b"inf,", 1),
        TABLE.replace(b"13.16,", b"13..16,", 1),
        TABLE.replace(b"13.16,", b"13.16,1,2,", 1),
    ],
    ids=["empty", "binary", "cut gzip", "cut npz", "infinity", "stray cell", "ragged"],
)
def test_bad_files_are_refused(api, file):
    for route in ("/v1/datasets", "/v1/fit"):
        assert refusal(api.post(route, files={"file": ("table.csv", file)}), 422)


@pytest.mark.parametrize("body", ["", "{", "[]", "{}", '{"dataset": []}', '{"dataset": 1}'])
def test_bad_json_is_refused(api, body):
    assert refusal(api.post("/v1/jobs", content=body), 422)


def test_a_file_sent_as_text_is_explained(api):
    assert "-F file=@" in refusal(api.post("/v1/fit", files={"file": (None, "wine.csv")}), 422)


@pytest.mark.parametrize("id", ["job_" + "0" * 26, "nothing", "%2e%2e", "a%0Ab"])
def test_unknown_ids_are_404(api, id):
    assert refusal(api.get(f"/v1/jobs/{id}/result"), 404)
    assert refusal(api.post(f"/v1/jobs/{id}/transform", json={"X": [[1]]}), 404)
    assert refusal(api.post("/v1/jobs", json={"dataset": id}), 404)


@pytest.mark.parametrize("rows", [[[1, 2]], [[1, 2, 3, "x"]], [{"nothing": 1}], "rows", [1, [2]]])
def test_bad_new_rows_are_refused(api, rows):
    job = api.fit(api.upload(X, Y))
    assert refusal(api.post(f"/v1/jobs/{job}/predict", json={"X": rows}), 422)


@pytest.fixture(scope="module")
def small(tmp_path_factory):
    limits = {"max_upload_bytes": 200_000, "max_json_bytes": 1000, "max_columns": 300}
    limits |= {"max_classes": 5, "max_queued_jobs": 3, "api_keys": "one,two"}
    with Service(tmp_path_factory.mktemp("small"), workers=0, **limits) as service:
        yield Api(service.url, "one"), Api(service.url, "two")


class TestLimits:
    @pytest.mark.parametrize(
        "file",
        [
            TABLE * 20,
            TABLE * 200,
            gzip.compress(TABLE * 2000),
            as_npz(*blobs(n=9, d=301)),
            as_npz(*blobs(c=6)),
        ],
        ids=["size", "body", "unpacked size", "columns", "classes"],
    )
    def test_tables(self, small, file):
        assert "limit" in refusal(small[0].post("/v1/datasets", files={"file": file}), 413)

    def test_json_of_known_and_unknown_length(self, small):
        body, headers = b" " * 2000, {"Content-Type": "application/json"}
        for content in (body, iter([body])):
            reply = small[0].post("/v1/datasets", content=content, headers=headers)
            assert "FISHERLENS_MAX_JSON_BYTES" in refusal(reply, 413)

    def test_queued_jobs_are_counted_by_key(self, small):
        one, two = small
        dataset = one.upload(X, Y)
        jobs = [one.submit(dataset) for _ in range(3)]
        reply = one.post("/v1/jobs", json={"dataset": dataset})
        assert refusal(reply, 429)
        assert int(reply.headers["retry-after"]) > 0
        assert two.submit(two.upload(X, Y))
        one.ok("POST", f"/v1/jobs/{jobs[0]}/cancel")
        assert one.submit(dataset)

    def test_memory_is_refused_with_the_figure(self, start_service):
        api = start_service(workers=0, max_job_bytes=2**20).api
        reply = api.post("/v1/jobs", json={"dataset": api.upload(*blobs(n=2000, d=100))})
        assert re.search(r"job_too_large: .*about \d+ MiB", refusal(reply, 422))
