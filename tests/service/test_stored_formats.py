"""A store of every format opens whole. No fixture is rewritten: a new format gets its own."""

import json
import shutil
from itertools import product
from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_allclose

from fisherlens import Model
from tests.harness import blobs
from tests.tables.files import from_columns


def as_far_as(reply, old):
    """The reply, less the fields that have been added since."""
    if isinstance(old, dict):
        return {name: as_far_as(reply[name], value) for name, value in old.items()}
    if isinstance(old, list):
        return [as_far_as(*pair) for pair in zip(reply, old, strict=True)]
    return reply


@pytest.fixture
def opened(start_service, tmp_path):
    """A service on a copy of a fixture, and what the service that wrote it answered."""

    def open_store(name):
        fixture = Path(__file__).with_name(name)
        shutil.copytree(fixture / "store", tmp_path / "old" / "store")
        return start_service("old").api, json.loads((fixture / "expected.json").read_text())

    return open_store


@pytest.mark.parametrize("name", ["format-1", "format-1-gaps", "format-2", "format-4"])
def test_a_store_answers_as_it_did_and_can_be_built_on(opened, name):
    api, expected = opened(name)
    for url, old in expected["replies"].items():
        assert as_far_as(api.ok("GET", url), old) == old, url
    for id, old in expected["predictions"].items():
        reply = api.ok("POST", f"/v1/jobs/{id}/predict", json={"X": expected["rows"]})
        assert_allclose(np.array(reply["probabilities"], float), np.array(old, float), atol=1e-12)
        assert api.get(f"/v1/jobs/{id}/report").status_code == 200
        job = api.job(id)
        again = api.fit(
            job["dataset"], method=job["method"], source=job["source"], **job["options"]
        )
        if "median" not in " ".join(api.job(again)["warnings"]):  # a wild cell ruined the old fit
            assert_allclose(api.result(again)["W"], api.result(id)["W"], atol=1e-9)
        if isinstance(job["dataset"], str):
            assert api.fit(job["dataset"], method="mlse", source=id)
    assert [api.ended(id)["status"] for id in expected["queued"]] == ["succeeded"] * 2
    repeat = expected["repeat"]
    headers = {"Idempotency-Key": repeat["key"]}
    assert api.ok("POST", "/v1/jobs", json=repeat["body"], headers=headers)["id"] == repeat["id"]


def test_what_format_1_knew_of_gaps_is_carried_over(opened):
    api, expected = opened("format-1-gaps")
    names = expected["names"]
    coded = f"/v1/jobs/{names['coded']}"
    assert Model.from_bytes(api.get(f"{coded}/model").content).predict([[1, -9999, 0]])[0] is None
    assert api.ok("GET", f"{coded}/projection")["rows"] is None
    score = api.ok("POST", f"{coded}/score", json={"dataset": names["scene"]})
    assert as_far_as(score, expected["scene score"]) == expected["scene score"]
    content = from_columns(a=[0, 1, 2], b=[1, 2, 65535], c=[0, 1, 2], label=["class 0"] * 3)
    assert api.ok("POST", f"/v1/jobs/{names['measured']}/score", content=content)["n_samples"] == 3


def test_groups_that_were_stored_without_keys_give_no_held_out_error_among_shards(opened):
    api, _ = opened("format-1")
    old = next(each for each in api.ok("GET", "/v1/datasets")["items"] if each["n_groups"])
    X, y = blobs(d=old["n_features"])
    columns = dict(zip(old["features"], X.T, strict=True))
    new = api.ok("POST", "/v1/datasets", content=from_columns(**columns, **{old["label"]: y}))
    id = api.fit([old["id"], new["id"]])
    assert api.result(id)["validation"] is None
    assert "Upload the shards again" in " ".join(api.job(id)["warnings"])
    assert api.result(api.fit([old["id"]]))["validation"]


def test_stored_keys_match_those_of_a_new_upload(opened):
    api, expected = opened("format-3")
    assert as_far_as(api.ok("GET", "/v1/datasets"), expected["datasets"]) == expected["datasets"]
    old = expected["datasets"]["items"][0]
    a, b = blobs(n=12, d=2)[0].T
    content = from_columns(patient=[f"P{i}" for i in range(12)], a=a, b=b, label="pq" * 6)
    id = api.fit([old["id"], api.ok("POST", "/v1/datasets", content=content)["id"]])
    assert "its 12 groups" in " ".join(api.job(id)["warnings"])


def test_a_truncated_file_from_before_checksums_is_found_damaged(opened, tmp_path):
    api, expected = opened("format-1")
    for path in (tmp_path / "old" / "store").rglob("*"):
        if path.name in ("model.npz", "Y.npy", "history-0.json"):
            path.write_bytes(path.read_bytes()[:-20])
    for id, route in product(expected["predictions"], ("W", "projection", "progress")):
        assert api.get(f"/v1/jobs/{id}/{route}").json()["code"] == "damaged"
