"""Listing, repeating, cancelling and deleting."""

import json
from concurrent.futures import ThreadPoolExecutor
from uuid import uuid4

import pytest
from prometheus_client.parser import text_string_to_metric_families

from tests.harness import WINE, blobs, eventually

X, Y = blobs()


def code(reply):
    return reply.status_code, reply.json()["code"]


def test_lists_are_paged_newest_first(start_service):
    api = start_service(workers=0).api
    datasets = [api.upload(X, Y) for _ in range(5)]
    jobs = [api.submit(dataset) for dataset in datasets]
    for route, ids in (("/v1/datasets", datasets), ("/v1/jobs", jobs)):
        found, after = [], ""
        while after is not None:
            page = api.ok("GET", route, params={"limit": 2, "after": after})
            found, after = found + [item["id"] for item in page["items"]], page["next"]
        assert found == ids[::-1]


def test_cancel_stops_the_process_and_keeps_the_points(service, api):
    id = api.submit_endless(api.upload(X, Y))
    api.streaming(id)
    assert code(api.get(f"/v1/jobs/{id}/result")) == (409, "job_unfinished")
    running = service.processes("child")
    assert api.ok("POST", f"/v1/jobs/{id}/cancel")["status"] == "canceled"
    eventually(lambda: not any(process.is_running() for process in running), 10)
    assert code(api.get(f"/v1/jobs/{id}/W")) == (409, "job_canceled")
    assert api.points(id)[0]["iteration"] == 0


def test_cancel_leaves_an_ended_job_as_it_is(api):
    id = api.fit(api.upload(X, Y))
    assert api.ok("POST", f"/v1/jobs/{id}/cancel")["status"] == "succeeded"


def test_a_job_fails_at_its_time_limit(api):
    id = api.submit_endless(api.upload(X, Y), time_limit=1)
    assert api.ended(id)["error"]["code"] == "time_limit"
    assert code(api.get(f"/v1/jobs/{id}/result")) == (409, "job_failed")


def test_what_only_the_rows_reveal_fails_the_job_with_its_cause(api):
    id = api.submit(api.upload(*blobs(n=9)), method="divergence", shrinkage=0, pooling=0)
    job = api.ended(id)
    assert job["status"] == "failed"
    assert "class 0" in job["error"]["detail"]


def test_a_dataset_stays_while_a_job_needs_it_and_a_finished_job_outlives_it(api):
    dataset = api.upload(X, Y)
    finished, running = api.fit(dataset), api.submit_endless(dataset)
    assert code(api.delete(f"/v1/datasets/{dataset}")) == (409, "dataset_in_use")
    api.ok("POST", f"/v1/jobs/{running}/cancel")
    assert api.delete(f"/v1/datasets/{dataset}").status_code == 204
    assert api.get(f"/v1/datasets/{dataset}").status_code == 404
    assert len(api.ok("GET", f"/v1/jobs/{finished}/projection")["Y"]) == len(X)


def test_deleting_leaves_nothing_even_of_a_running_job(service, api):
    dataset = api.upload(X, Y)
    finished, running = api.fit(dataset), api.submit_endless(dataset)
    api.streaming(running)
    api.result(finished)
    for id in (finished, running):
        assert api.delete(f"/v1/jobs/{id}").status_code == 204
        assert api.get(f"/v1/jobs/{id}/result").status_code == 404
    api.delete(f"/v1/datasets/{dataset}")
    gone = (dataset, finished, running)
    eventually(lambda: not any(id in str(path) for path in service.stored_files() for id in gone))


@pytest.mark.parametrize("route", ["/v1/datasets", "/v1/fit"])
def test_an_idempotency_key_makes_one_thing(api, route):
    key = {"Idempotency-Key": uuid4().hex}

    def send(label="class"):
        return api.post(
            route, files={"file": WINE.read_bytes()}, data={"label": label}, headers=key
        )

    assert send("nowhere").status_code == 422  # a refusal does not use up the key
    with ThreadPoolExecutor(6) as pool:
        replies = list(pool.map(lambda _: send(), range(6)))
    assert len({reply.json()["id"] for reply in replies}) == 1
    assert code(send("14")) == (422, "idempotency_key_reused")


def test_a_repeated_submission_is_answered_after_its_dataset_is_gone(api):
    dataset = api.upload(X, Y)
    request = {"json": {"dataset": dataset}, "headers": {"Idempotency-Key": uuid4().hex}}
    first = api.ended(api.ok("POST", "/v1/jobs", **request)["id"])
    api.delete(f"/v1/datasets/{dataset}")
    assert api.ok("POST", "/v1/jobs", **request) == first


def test_metrics_count_jobs_and_requests(api):
    def total(name):
        families = text_string_to_metric_families(api.get("/metrics").text)
        return sum(
            each.value for family in families for each in family.samples if each.name == name
        )

    names = ("fisherlens_job_fit_seconds_count", "fisherlens_request_seconds_count")
    before = [total(name) for name in names]
    api.fit(api.upload(X, Y))
    eventually(lambda: all(total(name) > old for name, old in zip(names, before, strict=True)))
    assert (total("fisherlens_queue_depth"), total("fisherlens_workers")) == (0, 2)


def test_the_log_joins_a_request_to_its_job(service, api):
    request_id = uuid4().hex
    body = {"dataset": api.upload(X, Y)}
    reply = api.post("/v1/jobs", json=body, headers={"X-Request-ID": request_id})
    assert reply.headers["x-request-id"] == request_id
    line = eventually(lambda: [line for line in service.log.splitlines() if request_id in line])[0]
    assert json.loads(line)["job_id"] == reply.json()["id"]


def test_of_a_submission_and_the_deletion_of_its_dataset_exactly_one_wins(start_service):
    service = start_service(workers=0)
    api = service.api
    with ThreadPoolExecutor(2) as pool:
        for _ in range(40):
            dataset = api.upload(X, Y)
            submitted = pool.submit(api.post, "/v1/jobs", json={"dataset": dataset})
            deleted = pool.submit(api.delete, f"/v1/datasets/{dataset}")
            statuses = (submitted.result().status_code, deleted.result().status_code)
            assert statuses in ((202, 409), (404, 204))
    kept = {each["id"] for each in api.ok("GET", "/v1/datasets")["items"]}
    assert {job["dataset"] for job in api.ok("GET", "/v1/jobs")["items"]} == kept


def test_a_cancel_that_races_a_deletion_blames_no_disk_and_leaves_nothing(start_service):
    service = start_service(workers=0)
    api = service.api
    dataset = api.upload(X, Y)
    with ThreadPoolExecutor(3) as pool:
        for _ in range(60):
            url = f"/v1/jobs/{api.submit(dataset)}"
            cancels = [pool.submit(api.post, f"{url}/cancel") for _ in range(2)]
            assert api.delete(url).status_code == 204
            assert {cancel.result().status_code for cancel in cancels} <= {200, 404}
    assert not any(service.store.glob("owners/*/*/job_*"))


def test_a_jobs_route_deletes_no_dataset(api):
    dataset = api.upload(X, Y)
    assert api.delete(f"/v1/jobs/{dataset}").status_code == 404
    assert api.fit(dataset)


def test_a_listing_leaves_out_the_names_of_a_wide_table(api):
    id = api.upload(*blobs(n=6, d=1500))
    listed = api.ok("GET", "/v1/datasets?limit=1")["items"][0]
    whole = api.ok("GET", f"/v1/datasets/{id}")
    assert len(whole["features"]) == 1500
    assert listed == whole | {"features": []}
