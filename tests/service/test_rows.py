"""Replies line up with the file that was sent."""

import re

import numpy as np
import pytest

from fisherlens import Model
from tests.harness import WAIT, blobs
from tests.tables.files import from_columns
from tests.tables.test_every_row import NAMES_THE_CAUSE, odd_file

X, Y = blobs(n=12, d=2, c=2)


def table(gaps=()):
    a = np.where(np.isin(np.arange(len(X)), gaps), np.nan, X[:, 0])
    return from_columns(a=a, b=X[:, 1], label=Y)


def projection(api, id):
    return api.ok("GET", f"/v1/jobs/{id}/projection")


def fit(api, content, **fields):
    return api.ok("POST", "/v1/fit", content=content, params=fields, headers=WAIT)["id"]


@pytest.mark.parametrize("gaps", [(), (0,), (3, 7)])
def test_the_projection_gives_each_rows_line(api, gaps):
    id = fit(api, "A title\n" + table(gaps))
    expected = [row + 3 for row in range(len(X)) if row not in gaps]
    assert projection(api, id)["rows"] == expected
    lines = api.get(f"/v1/jobs/{id}/projection?format=csv").text.splitlines()
    assert [line.split(",")[-1] for line in lines] == ["row", *map(str, expected)]


def test_the_rows_of_shards_name_their_shard(api):
    shards = [api.ok("POST", "/v1/datasets", content=table(gaps))["id"] for gaps in ((), (1,))]
    found = projection(api, api.fit(shards))
    assert found["shards"] == [0] * 12 + [1] * 11
    assert found["rows"] == [*range(2, 14), 2, *range(4, 14)]


def test_a_job_of_shards_imputes_and_keeps_every_shards_codes(api):
    first = api.ok("POST", "/v1/datasets", content=table(), params={"missing_values": "-9999"})
    fields = {"missing": "impute", "missing_values": "65535"}
    second = api.ok("POST", "/v1/datasets", content=table([2]), params=fields)
    id = api.fit([first["id"], second["id"]])
    rows = [[None, 1], [-9999, 1], [65535, 1]]
    found = api.ok("POST", f"/v1/jobs/{id}/transform", json={"X": rows})["Y"]
    assert found[0] == found[1] == found[2] != [None]


def test_a_stored_scene_is_read_by_its_sources_codes(api):
    source = fit(api, table(), missing_values="77")
    scene = api.ok("POST", "/v1/datasets", content=table([5]).replace("nan", "77"))["id"]
    id = api.fit(scene, method="mlse", source=source)
    assert projection(api, id)["rows"] == [line for line in range(2, 14) if line != 7]
    assert "row 7." in api.job(id)["warnings"][0]


def test_a_job_remembers_which_codes_are_measurements(api):
    content = table([5]).replace("nan", "65535")
    id = fit(api, content, measured_values="65535")
    assert api.ok("POST", f"/v1/jobs/{id}/score", content=content)["n_samples"] == len(X)


def test_predict_gives_a_row_for_each_row_or_names_the_row(api):
    generator, jobs = np.random.default_rng(1), {}
    for _ in range(200):
        content, features, numbers = odd_file(generator)
        if (key := tuple(features)) not in jobs:
            rows, labels = blobs(d=len(key))
            body = {"X": rows.tolist(), "y": labels.tolist(), "features": key}
            jobs[key] = api.ok("POST", "/v1/fit", json=body, headers=WAIT)["id"]
        reply = api.post(f"/v1/jobs/{jobs[key]}/predict", content=content)
        if reply.is_success:
            blanks = [label is None for label in reply.json()["labels"]]
            assert blanks == np.isnan(numbers).any(axis=1).tolist(), content
        else:
            assert reply.status_code == 422
            assert re.search(NAMES_THE_CAUSE, reply.json()["detail"]), content


def test_one_shards_code_is_a_gap_in_the_others(api):
    first = api.ok("POST", "/v1/datasets", content=table(), params={"missing_values": "77"})["id"]
    coded, blank = (
        api.ok("POST", "/v1/datasets", content=table([5]).replace("nan", cell))["id"]
        for cell in ("77", "")
    )
    id = api.fit([first, coded])
    assert api.result(id)["W"] == api.result(api.fit([first, blank]))["W"]
    assert "Shard 2: Left out 1 row with missing values: row 7." in api.job(id)["warnings"]


def test_a_label_that_is_the_jobs_code_is_no_label_by_any_way(api):
    id = fit(api, table(), missing_values="-9")
    labels = np.where(np.arange(len(X)) < 3, "-9", Y)
    content = from_columns(a=X[:, 0], b=X[:, 1], label=labels)
    dataset = api.ok("POST", "/v1/datasets", content=content)["id"]
    for request in ({"content": content}, {"json": {"dataset": dataset}}):
        assert api.ok("POST", f"/v1/jobs/{id}/score", **request)["n_samples"] == 9
    assert Model.from_bytes(api.get(f"/v1/jobs/{id}/model").content).score(X, labels).n_samples == 9
    assert projection(api, api.fit(dataset, method="mlse", source=id))["labels"][:3] == [None] * 3
