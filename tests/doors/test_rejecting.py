"""`reject`, the reasons and the warnings reach every door."""

import json
import subprocess

import numpy as np
import pytest

from tests.doors.test_same_answers import as_csv, as_lists, as_npy
from tests.harness import FISHERLENS, blobs, environment

X, y = blobs(n=600)
NEW = np.vstack([X[:40], X[40] * 1e4, np.full(4, np.nan)])
DRIFTED = X[:50] + 5


@pytest.fixture(scope="module")
def job(client):
    return client.fit(X, y).id


def test_each_row_with_no_answer_has_its_reason(api, job):
    body = {"X": as_lists(NEW)}
    predicted = api.ok("POST", f"/v1/jobs/{job}/predict", json=body, params={"reject": 0.3})
    expected = ["below_reject" if value < 0.3 else None for value in predicted["typicality"][:40]]
    assert "below_reject" in expected
    assert predicted["reasons"] == [*expected, "far_from_training", "missing_value"]
    assert [label is None for label in predicted["labels"]] == list(map(bool, predicted["reasons"]))
    assert "number 41" in predicted["warnings"][0]
    projected = api.ok("POST", f"/v1/jobs/{job}/transform", json=body)
    assert projected["reasons"] == [None] * 41 + ["missing_value"]
    assert projected["warnings"] == []


@pytest.mark.parametrize("reject", [0, 0.3])
def test_every_door_takes_reject(api, client, service, job, reject):
    expected = client.model(job).predict(NEW, reject=reject).tolist()
    url = f"/v1/jobs/{job}/predict"
    tensor = {"name": "X", "shape": NEW.shape, "datatype": "FP64", "data": as_lists(NEW)}
    message = {"inputs": [tensor], "outputs": [{"name": "label"}], "parameters": {"reject": reject}}
    inferred = api.ok("POST", f"/v2/models/{job}/infer", json=message)["outputs"][0]["data"]
    command = [*FISHERLENS, "predict", job, "-", "--url", service.url, "--reject", str(reject)]
    printed = subprocess.check_output(
        [*command, "--json"], input=as_csv(NEW), env=environment(), text=True
    )
    assert (expected[40] is None) == bool(reject)
    for labels in (
        api.ok("POST", url, json={"X": as_lists(NEW), "reject": reject})["labels"],
        api.ok("POST", url, content=as_npy(NEW), params={"reject": reject})["labels"],
        client.predict(job, NEW, reject=reject).labels,
        [label or None for label in inferred],
        json.loads(printed)["labels"],
    ):
        assert labels == expected
    stored = client.upload(NEW[:41], y[:41])
    for found in (
        client.score(job, NEW[:41], y[:41], reject=reject),
        client.score(job, stored, reject=reject),
    ):
        assert found.rejected == expected[:41].count(None)


@pytest.mark.parametrize(
    ("action", "reject", "code"),
    [("predict", "2", "invalid_option"), ("transform", "0.1", "unused_option")],
)
def test_a_reject_that_cannot_hold_is_refused(api, job, action, reject, code):
    reply = api.post(f"/v1/jobs/{job}/{action}?reject={reject}", content=as_npy(X[:2]))
    assert (reply.status_code, reply.json()["code"]) == (422, code)


@pytest.mark.parametrize("action", ["transform", "predict"])
def test_a_drifted_batch_is_warned_of_in_every_format(api, service, job, action):
    url = f"/v1/jobs/{job}/{action}"
    warnings = api.ok("POST", url, content=as_npy(DRIFTED))["warnings"]
    assert "mlse or mlest" in warnings[-1]
    for format in ("csv", "npy"):
        reply = api.post(url, content=as_npy(DRIFTED), params={"format": format})
        assert json.loads(reply.headers["Fisherlens-Warnings"]) == warnings
    command = [*FISHERLENS, action, job, "-", "--url", service.url]
    done = subprocess.run(
        command, input=as_csv(DRIFTED), env=environment(), text=True, capture_output=True
    )
    assert done.stderr.splitlines() == warnings


def test_a_drifted_batch_is_warned_of_by_score_and_by_v2(api, job):
    scored = api.ok(
        "POST", f"/v1/jobs/{job}/score", json={"X": DRIFTED.tolist(), "y": y[:50].tolist()}
    )
    tensor = {"name": "X", "shape": DRIFTED.shape, "datatype": "FP64", "data": DRIFTED.tolist()}
    inferred = api.ok("POST", f"/v2/models/{job}/infer", json={"inputs": [tensor]})
    assert "drifted" in scored["warnings"][-1]
    assert "drifted" in inferred["parameters"]["warnings"]


def test_a_feature_s_name_stays_text_in_the_header(api, client):
    name = "é\r\nX-Taken: 1"
    id = client.fit(X, y, features=[name, "b", "c", "d"]).id
    reply = api.post(f"/v1/jobs/{id}/predict?format=csv", json={"X": [[1e6, 0, 0, 0]]})
    assert "X-Taken" not in reply.headers
    assert "é" in json.loads(reply.headers["Fisherlens-Warnings"])[0]
