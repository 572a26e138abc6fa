"""No key's jobs keep another's waiting, and long jobs do not hold up small ones."""

import pytest

from fisherlens.jobs.lanes import Lane, in_turn
from tests.harness import Api, blobs, eventually

KEYS = "ann:a,bob:b,cy:c"


def statuses(api, ids):
    return [api.job(id)["status"] for id in ids]


def running(api, ids, count):
    """Waits until the first jobs have begun, and sees that no others have."""
    for id in ids[:count]:
        api.streaming(id)
    assert statuses(api, ids) == ["running"] * count + ["queued"] * (len(ids) - count)


def endless_jobs(api, count, **shape):
    dataset = api.upload(*blobs(**shape))
    return [api.submit_endless(dataset) for _ in range(count)]


def test_jobs_get_past_endless_ones_which_lose_no_work(start_service):
    service = start_service(api_keys=KEYS)
    ann, bob = (Api(service.url, key) for key in "ab")
    hers = endless_jobs(ann, 6)
    running(ann, hers, 2)
    for api in (bob, ann):
        assert api.fit(api.upload(*blobs()))
    his = endless_jobs(bob, 3)
    running(bob, his, 1)
    for api in (bob, ann):
        assert api.fit(api.upload(*blobs()))
    running(ann, hers, 2)
    running(bob, his, 1)
    assert {api.job(ids[0])["attempt"] for api, ids in ((ann, hers), (bob, his))} == {1}


def test_a_job_with_no_room_beside_others_gets_the_next_free_worker(start_service):
    service = start_service(workers=1, api_keys=KEYS, max_job_bytes=20 * 2**20)
    ann, bob = (Api(service.url, key) for key in "ab")
    hers = endless_jobs(ann, 3)
    running(ann, hers, 1)
    his = endless_jobs(bob, 1)
    assert bob.fit(bob.upload(*blobs()), cv=0)
    running(bob, his, 0)
    ann.ok("POST", f"/v1/jobs/{hers[0]}/cancel")
    running(bob, his, 1)
    running(ann, hers[1:], 0)


@pytest.mark.parametrize(
    ("busy", "order"), [("", "abc"), ("a", "bca"), ("aab", "cba"), ("abc", "abc")]
)
def test_the_key_with_the_fewest_tasks_is_served_first(busy, order):
    waiting = [Lane(owner, small=False) for owner in "abc"]
    lanes = in_turn(waiting, [Lane(owner, small=True) for owner in busy])
    assert "".join(lane.owner for lane in lanes) == order


def test_a_rebuilt_queue_has_each_job_once_and_in_order(start_service):
    service = start_service()
    ids = endless_jobs(service.api, 100)
    running(service.api, ids[:3], 2)
    redis = service.redis()
    redis.flushall()

    def queued():
        return [
            name.decode().split("-")[1]
            for name in redis.lrange("rq:queue:fisherlens-local-long", 0, -1)
        ]

    eventually(lambda: ids[2] in queued())
    assert service.api.fit(service.api.upload(*blobs()))
    assert queued() == ids[2:]
