"""A query parameter is used, or refused by name."""

import re

import pytest

from tests.harness import blobs


@pytest.fixture(scope="module")
def ids(api):
    dataset = api.upload(*blobs())
    return {"dataset": dataset, "job": api.fit(dataset)}


def test_every_route_refuses_an_unknown_parameter(api, ids):
    body = {"dataset": ids["dataset"]}
    for path, operations in api.ok("GET", "/openapi.json")["paths"].items():
        url = re.sub(r"{\w+}", ids["dataset" if "datasets" in path else "job"], path)
        for method in operations:
            json = body if path == "/v1/jobs" else {"X": [[1, 2, 3, 4]]}
            reply = api.request(method, url, params={"colour": "red"}, json=json)
            assert reply.status_code == 422, path
            assert "'colour'" in reply.json()["detail"], path


@pytest.mark.parametrize(
    ("method", "route", "name"),
    [
        ("GET", "/model?format=onnx", "format"),
        ("GET", "/W?fromat=csv", "Did you mean 'format'"),
        ("GET", "/W?format=csv&format=npy", "twice"),
        ("POST", "/predict?transpose=true", "transpose"),
        ("POST", "/predict?missing_values=1&missing_values=2", "twice"),
    ],
)
def test_a_parameter_that_would_be_passed_over_is_refused(api, ids, method, route, name):
    reply = api.request(method, f"/v1/jobs/{ids['job']}{route}", json={"X": [[1, 2, 3, 4]]})
    assert reply.status_code == 422
    assert name in reply.json()["detail"]


def test_new_rows_cannot_ask_for_imputing_that_the_job_lacks(api, ids):
    reply = api.post(f"/v1/jobs/{ids['job']}/predict?missing=impute", content="1,2,,4")
    assert reply.json()["code"] == "unused_option"


@pytest.mark.parametrize("route", ["predict", "score"])
def test_a_field_of_the_body_is_not_passed_over_either(api, ids, route):
    url, rows = f"/v1/jobs/{ids['job']}/{route}", {"X": [[1, 2, 3, 4]], "y": ["class 0"]}
    assert "Did you mean" in api.post(url, json=rows | {"missing_value": 1}).json()["detail"]
    codes = {"missing_values": "1"}
    for body in ({"json": rows | codes}, {"files": {"file": "1,2,3,4"}, "data": codes}):
        assert "once" in api.post(url, params={"missing_values": 2}, **body).json()["detail"]
