"""A job of shards is one job to cancel and to recover."""

import pytest

from tests.harness import WINE, blobs, eventually
from tests.tables.files import from_columns


def upload_shards(api, count):
    return [api.upload(*blobs()) for _ in range(count)]


def test_cancel_covers_every_shard(start_service):
    service = start_service(workers=0)
    id = service.api.submit(upload_shards(service.api, 4))
    assert "fisherlens_queue_depth 4.0" in service.api.get("/metrics").text
    service.api.ok("POST", f"/v1/jobs/{id}/cancel")
    assert "fisherlens_queue_depth 0.0" in service.api.get("/metrics").text


def test_recovery_covers_every_shard_and_clears_up(start_service):
    service = start_service(workers=1)
    id = service.api.submit(upload_shards(service.api, 30))
    eventually(lambda: service.api.job(id)["status"] != "queued")
    service.kill_everything()
    service = start_service()
    assert service.api.ended(id)["status"] == "succeeded"
    assert len(service.api.ok("GET", f"/v1/jobs/{id}/projection")["Y"]) == 30 * 90
    eventually(lambda: not any("shards" in path.parts for path in service.stored_files()))


def test_shards_that_guessed_different_labels_are_refused(api):
    texts = (WINE.read_text().replace("class", name) for name in ("class", "species"))
    shards = [api.ok("POST", "/v1/datasets", content=text)["id"] for text in texts]
    assert "species" in api.post("/v1/jobs", json={"dataset": shards}).json()["detail"]


@pytest.mark.parametrize("fault", ["other features", "twice"])
def test_shards_that_are_not_one_table_are_refused(api, fault):
    first = api.upload(*blobs())
    second = first if fault == "twice" else api.upload(*blobs(d=5))
    assert api.post("/v1/jobs", json={"dataset": [first, second]}).status_code == 422


@pytest.mark.parametrize("fields", [{}, {"group": "patient"}])
def test_a_file_for_each_patient_gives_a_group_for_each(api, fields):
    shards = []
    for person in range(4):
        a, b = blobs(n=12, d=2, seed=person)[0].T
        content = from_columns(patient=[f"P{person}"] * 12, a=a, b=b, label=[person % 2] * 12)
        shards.append(api.ok("POST", "/v1/datasets", files={"file": content}, data=fields)["id"])
    id = api.fit(shards)
    assert api.result(id)["validation"]["n_samples"] == 48
    of_ids = [warning for warning in api.job(id)["warnings"] if "repeats" in warning]
    assert ["4 groups" in warning for warning in of_ids] == ([] if fields else [True])
