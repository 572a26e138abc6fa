"""Buckets and folders that differ from the usual ones."""

from collections import Counter

import pytest

from tests.harness import after_running, blobs, refusal_to_start, running_redis
from tests.s3 import running_s3


def refusing(status, code, applies):
    """A server that answers with this error of S3's to the requests that `applies` picks."""

    def quirk(app):
        def serve(request, respond):
            if not applies(request):
                return app(request, respond)
            request["wsgi.input"].read(int(request.get("CONTENT_LENGTH") or 0))
            respond(status, [("Content-Type", "application/xml")])
            return [f"<Error><Code>{code}</Code></Error>".encode()]

        return serve

    return quirk


def is_create_only(request):
    return "HTTP_IF_NONE_MATCH" in request


def ignoring_create_only(app):
    def serve(request, respond):
        request.pop("HTTP_IF_NONE_MATCH", None)
        return app(request, respond)

    return serve


def test_a_conflict_of_writes_is_tried_again(start_service):
    tries = Counter()

    def is_first_try(request):
        tries[request["PATH_INFO"]] += is_create_only(request)
        return is_create_only(request) and tries[request["PATH_INFO"]] == 1

    with running_s3(refusing("409 Conflict", "ConditionalRequestConflict", is_first_try)) as bucket:
        api = start_service(workers=1, **bucket).api
        id = api.fit(api.upload(*blobs()))
        assert api.job(id)["attempt"] == 1
        assert api.result(id)["W"]
    assert [count for path, count in tries.items() if path.endswith("model.npz")] == [2]


def test_a_bucket_needs_no_bulk_delete(start_service):
    def is_bulk_delete(request):
        return request["REQUEST_METHOD"] == "POST" and "delete" in request["QUERY_STRING"]

    with running_s3(refusing("501 Not Implemented", "NotImplemented", is_bulk_delete)) as bucket:
        api = start_service(workers=1, **bucket).api
        dataset = api.upload(*blobs())
        for url in (f"/v1/jobs/{api.fit(dataset)}", f"/v1/datasets/{dataset}"):
            assert api.delete(url).status_code == 204
            assert api.get(url).status_code == 404


@pytest.mark.parametrize(
    "quirk",
    [ignoring_create_only, refusing("501 Not Implemented", "NotImplemented", is_create_only)],
    ids=["ignored", "refused"],
)
def test_a_bucket_without_create_only_writes_is_refused_at_the_start(quirk):
    with running_s3(quirk) as bucket:
        assert "If-None-Match" in refusal_to_start("serve", "--port", "0", **bucket)


def test_a_folder_without_hard_links_is_refused_at_the_start(tmp_path):
    as_on_exfat = """
import errno, os
def link(*_): raise OSError(errno.EPERM, "Operation not permitted")
os.link = link"""
    with running_redis() as url:
        command = after_running(as_on_exfat)
        said = refusal_to_start("worker", command=command, redis_url=url, store_url=tmp_path)
    assert "hard links" in said


def test_the_files_of_other_programs_are_passed_over(start_service):
    service = start_service(workers=1)
    api = service.api
    shards = [api.upload(*blobs(seed=seed)) for seed in range(3)]
    jobs = [api.fit(shards), api.submit_endless(shards[0])]
    for path in service.stored_files():
        for name in (f"._{path.name}", ".DS_Store", f"{path.stem} copy{path.suffix}"):
            stray = service.store / path.with_name(name)
            if stray.parent.exists():
                stray.write_bytes(b"\0\5\26\7")
    for route, ids in (("/v1/datasets", shards), ("/v1/jobs", jobs)):
        found, after = [], ""
        while after is not None:
            page = api.ok("GET", route, params={"limit": 1, "after": after})
            assert (len(page["items"]), page["damaged"]) == (1, [])
            found, after = [*found, page["items"][0]["id"]], page["next"]
        assert found == ids[::-1]
    assert api.fit(shards)
