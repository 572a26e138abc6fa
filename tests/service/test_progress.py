"""J(W) while a job runs and after it has ended."""

import json

import pytest

from fisherlens_worker.points import MOST_POINTS
from tests.harness import ENDLESS, blobs, eventually

STEPS = 12_000  # more than two pages


@pytest.fixture(scope="module")
def dataset(api):
    return api.upload(*blobs())


def events(api, id, **headers):
    with api.stream("GET", f"/v1/jobs/{id}/events", headers=headers) as reply:
        assert reply.headers["content-type"].startswith("text/event-stream")
        event = {}
        for line in reply.iter_lines():
            name, _, value = line.partition(": ")
            if name:
                event[name] = json.loads(value) if name == "data" else value
            elif event:
                yield event
                event = {}


def test_polling_misses_and_repeats_no_point(api, dataset):
    id = api.submit(dataset, **ENDLESS | {"max_iter": STEPS})
    live = api.points(id)
    assert [point["iteration"] for point in live] == list(range(STEPS + 1))
    assert api.points(id) == live
    assert api.job(id)["progress"] == live[-1]
    assert live[-1]["best_J"] == max(point["J"] for point in live)


def test_events_give_every_point_then_the_end(api, dataset):
    id = api.submit(dataset, **ENDLESS | {"max_iter": STEPS})
    *points, end = events(api, id)
    assert [event["data"] for event in points] == api.points(id)
    assert (end["event"], end["data"]["status"]) == ("end", "succeeded")
    assert list(events(api, id, **{"Last-Event-ID": points[-3]["id"]})) == [*points[-2:], end]


def test_points_are_in_a_redis_stream_only_while_the_job_runs(service, api, dataset):
    id, redis = api.submit_endless(dataset), service.redis()
    api.streaming(id)
    reply = api.get(f"/v1/jobs/{id}", headers={"Prefer": "wait=1"})
    assert (reply.json()["status"], reply.json()["phase"]) == ("running", "fitting")
    assert reply.headers["retry-after"] == "1"
    assert redis.xlen(f"fisherlens:{id}:progress") > 0
    api.ok("POST", f"/v1/jobs/{id}/cancel")
    eventually(lambda: not redis.keys(f"*{id}*"))


def test_a_cursor_resumes_inside_a_live_batch(api, dataset):
    id = api.submit_endless(dataset)
    eventually(lambda: (api.job(id)["progress"] or {}).get("iteration", 0) > 10)
    page = api.ok("GET", f"/v1/jobs/{id}/progress?after=1-7")
    api.ok("POST", f"/v1/jobs/{id}/cancel")
    assert (page["points"][0]["iteration"], page["done"]) == (7, False)


def test_a_long_curve_is_thinned_evenly_and_keeps_its_best_and_last_points(service, api, dataset):
    id = api.submit(dataset, method="divergence", tol=0, max_iter=25_001, restarts=2, cv=0)
    live = api.points(id)
    assert [point["index"] for point in live] == sorted({point["index"] for point in live})
    stored = api.points(id)
    best = max(stored, key=lambda point: point["J"])
    assert stored[-1] == live[-1] == api.job(id)["progress"]
    assert best["J"] == stored[-1]["best_J"]
    last = stored[-1]["index"]
    assert last > 2 * MOST_POINTS
    assert {point["index"] for point in stored} == {*range(0, last, 4), best["index"], last}
    *points, _ = events(api, id)
    assert [event["data"] for event in points] == stored
    assert next(events(api, id, **{"Last-Event-ID": points[6000]["id"]})) == points[6001]


def test_a_canceled_job_has_held_and_keeps_a_bounded_curve(service, api, dataset):
    id = api.submit(dataset, method="divergence", tol=0, max_iter=1_000_000, restarts=1000, cv=0)
    eventually(lambda: (api.job(id)["progress"] or {}).get("index", 0) > 5 * MOST_POINTS)
    assert service.redis().memory_usage(f"fisherlens:{id}:progress", samples=0) < 6 * 2**20
    last = api.ok("POST", f"/v1/jobs/{id}/cancel")["progress"]
    points = api.points(id)
    assert MOST_POINTS / 2 <= len(points) <= MOST_POINTS + 2
    assert (points[0]["index"], points[-1]) == (0, last)
    assert max(point["J"] for point in points) == last["best_J"]
