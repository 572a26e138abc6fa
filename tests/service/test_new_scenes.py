"""`mlse` and `mlest` through the API."""

import numpy as np
import pytest

from tests.harness import WAIT, blobs

X, Y = blobs(n=900)
HAZY = 0.8 * X + [2, 3, -2, 1]


def table(columns):
    rows = zip(*columns.values(), strict=True)
    return "\n".join([",".join(columns), *(",".join(map(str, row)) for row in rows)])


def bands(values):
    return {f"band{number}": column for number, column in enumerate(values.T)}


def error(api, id, rows):
    labels = api.ok("POST", f"/v1/jobs/{id}/predict", json={"X": rows.tolist()})["labels"]
    return np.mean(labels != Y)


@pytest.fixture
def source(api):
    return api.ok("POST", "/v1/fit", content=table(bands(X) | {"crop": Y}), headers=WAIT)["id"]


def test_a_hazy_scene_with_its_columns_reversed_is_corrected(api, source):
    text = table(dict(reversed(bands(HAZY).items())))
    clean, hazy = error(api, source, X), error(api, source, HAZY)
    fields = {"method": "mlest", "source": source, "form": "diagonal"}
    id = api.ok("POST", "/v1/fit", files={"file": text}, data=fields)["id"]
    assert api.delete(f"/v1/jobs/{source}").status_code == 204
    assert api.ended(id)["status"] == "succeeded"
    assert error(api, id, HAZY) < clean + 0.01 < hazy / 2
    assert api.ok("GET", f"/v1/jobs/{id}/projection")["labels"] == [None] * len(X)
    assert api.result(id)["A"]
    dataset = api.job(id)["dataset"]
    assert api.points(api.fit(dataset, method="mlse", source=id))


def test_only_the_sources_label_column_counts(api, source):
    for column, counts in (("crop", True), ("class", False)):
        dataset = api.ok("POST", "/v1/datasets", content=table(bands(X) | {column: Y}))["id"]
        id = api.fit(dataset, method="mlse", source=source)
        assert (api.ok("GET", f"/v1/jobs/{id}/projection")["labels"][0] is not None) == counts


def test_a_source_that_does_not_fit_is_refused_with_the_reason(api, source):
    def refusal(columns, source=source):
        dataset = api.ok("POST", "/v1/datasets", content=table(columns))["id"]
        reply = api.post("/v1/jobs", json={"dataset": dataset, "method": "mlse", "source": source})
        assert reply.status_code == 422
        return reply.json()["detail"]

    assert "band3" in refusal(bands(X[:, :3]))
    assert "rice" in refusal(bands(X) | {"crop": np.where(Y == "class 0", "rice", Y)})
    unfinished = api.submit_endless(api.upload(X, Y))
    assert "not finished" in refusal(bands(X), unfinished)
    api.ok("POST", f"/v1/jobs/{unfinished}/cancel")
