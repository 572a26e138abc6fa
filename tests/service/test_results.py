"""From an upload to W, projections and predictions."""

import csv
import io
import json

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import fisherlens
from tests.harness import WAIT, WINE, as_npz, blobs

X, Y = blobs()


@pytest.fixture(scope="module")
def job(api):
    return f"/v1/jobs/{api.fit(api.upload(X, Y))}"


@pytest.fixture(scope="module")
def named_job(api):
    rows = [f"r{n},{X[n, 0]},{X[n, 1]},{'=1+1' if n % 3 else 'b'}" for n in range(len(X))]
    text = "\n".join(["id,@height,width,class", *rows])
    return api.ok("POST", "/v1/fit", files={"file": text}, headers=WAIT)["links"]["self"]


def rows_of(reply):
    return list(csv.reader(io.StringIO(reply.text)))


def test_fit_takes_a_csv_and_ends_with_201(api):
    reply = api.post("/v1/fit", files={"file": ("wine.csv", WINE.read_bytes())}, headers=WAIT)
    job = reply.json()
    assert (reply.status_code, job["status"], job["name"]) == (201, "succeeded", "wine.csv")
    assert reply.headers["location"] == job["links"]["self"]
    assert job["queue_seconds"] >= 0
    assert job["fit_seconds"] > 0
    dataset = api.ok("GET", f"/v1/datasets/{job['dataset']}")
    assert (dataset["n_samples"], dataset["n_features"], dataset["label"]) == (178, 13, "class")


@pytest.mark.parametrize("method", ["gradient-lda", "lda", "divergence", "min-error", "auto"])
def test_the_service_gives_what_the_library_gives(api, method):
    result = api.result(api.fit(api.upload(X, Y), method=method))
    assert_allclose(result["W"], fisherlens.fit(X, Y, method=method).W, atol=1e-8)


@pytest.mark.parametrize("scale", [100, 100_000])
def test_whole_numbers_are_stored_exactly(api, scale):
    counts = np.round(scale * X)
    assert_allclose(api.result(api.fit(api.upload(counts, Y)))["W"], fisherlens.fit(counts, Y).W)


def test_json_and_a_bare_file_give_the_same_dataset(api):
    sent = api.ok("POST", "/v1/datasets", json={"X": X.tolist(), "y": Y.tolist()})
    bare = api.ok("POST", "/v1/datasets", content=as_npz(X, Y))
    assert sent["classes"] == bare["classes"]
    assert api.result(api.fit(sent["id"]))["W"] == api.result(api.fit(bare["id"]))["W"]


def test_every_route_projects_by_w(api, job):
    matrix = api.ok("GET", f"{job}/W")
    expected = (X - matrix["center"]) @ np.array(matrix["W"])
    projection = api.ok("GET", f"{job}/projection")
    assert projection["labels"] == Y.tolist()
    assert_allclose(projection["Y"], expected, atol=1e-12)
    npy = io.BytesIO()
    np.save(npy, X)
    by_name = [dict(zip(matrix["features"], row, strict=True)) for row in X.tolist()]
    for request in (
        {"json": {"X": X.tolist()}},
        {"json": {"X": by_name}},
        {"content": npy.getvalue(), "headers": {"Content-Type": "application/x-npy"}},
        {"files": {"file": npy.getvalue()}},
    ):
        assert_allclose(api.ok("POST", f"{job}/transform", **request)["Y"], expected, atol=1e-12)


@pytest.mark.parametrize(("route", "key", "first"), [("W", "W", 1), ("projection", "Y", 0)])
def test_all_formats_hold_the_same_numbers(api, job, route, key, first):
    expected = api.ok("GET", f"{job}/{route}")[key]
    assert_array_equal(np.load(io.BytesIO(api.get(f"{job}/{route}?format=npy").content)), expected)
    _, *rows = rows_of(api.get(f"{job}/{route}?format=csv"))
    assert [[float(cell) for cell in row[first : first + 2]] for row in rows] == expected


def test_the_model_file_works_with_no_service(api, job, tmp_path):
    (tmp_path / "model.npz").write_bytes(api.get(f"{job}/model").content)
    predicted = api.ok("POST", f"{job}/predict", json={"X": X.tolist()})
    assert fisherlens.load(tmp_path / "model.npz").predict(X).tolist() == predicted["labels"]
    assert_allclose(np.sum(predicted["probabilities"], axis=1), 1)


def test_new_rows_are_matched_by_name_and_gaps_give_null(api, named_job):
    text = "Width,id,@height\n1.5,first,2.5\n,second,2.5\n0.5,third,0.25\n"
    reply = api.ok("POST", f"{named_job}/transform", content=text)
    plain = api.ok("POST", f"{named_job}/transform", json={"X": [[2.5, 1.5], [0.25, 0.5]]})["Y"]
    assert reply["ids"] == ["first", "second", "third"]
    assert reply["Y"][1] == [None]
    assert_allclose(reply["Y"][::2], plain)
    assert api.ok("POST", f"{named_job}/predict", content=text)["labels"][1] is None


def test_a_job_remembers_its_tables_codes_for_no_data(api):
    text = WINE.read_text().replace("14.23", "-9999", 1).replace("13.2,", "n.d.,", 1)
    form = {"files": {"file": text}, "data": {"missing_values": "-9999,n.d."}}
    job = api.ok("POST", "/v1/fit", **form, headers=WAIT)["links"]["self"]
    labels = api.ok("POST", f"{job}/predict", content=text)["labels"]
    assert labels[:3] == [None, None, "cultivar 1"]
    assert api.ok("POST", f"{job}/transform", json={"X": [[-9999] * 13]})["Y"] == [[None, None]]
    assert api.ok("POST", f"{job}/score", content=text)["n_samples"] == 176


def test_csv_keeps_formulas_as_text(api, named_job):
    assert rows_of(api.get(f"{named_job}/W?format=csv"))[1][0] == "'@height"
    header, *rows = rows_of(api.get(f"{named_job}/projection?format=csv"))
    assert (header, rows[1][0], rows[1][2]) == (
        ["id", "component_1", "label", "row"],
        "r1",
        "'=1+1",
    )


def test_score_takes_rows_or_a_dataset(api, job):
    new, labels = X + np.random.default_rng(1).normal(size=X.shape), Y.tolist()
    predicted = api.ok("POST", f"{job}/predict", json={"X": new.tolist()})["labels"]
    error = np.mean(np.array(predicted) != Y)
    assert error > 0
    for body in ({"X": new.tolist(), "y": labels}, {"dataset": api.upload(new, Y)}):
        score = api.ok("POST", f"{job}/score", json=body)
        assert (score["error"], score["warnings"]) == (pytest.approx(error), [])


def test_a_score_on_the_training_rows_says_so(api, job):
    body = {"dataset": api.ok("GET", job)["dataset"]}
    assert "training error" in api.ok("POST", f"{job}/score", json=body)["warnings"][-1]


def test_training_rows_are_known_when_they_are_sent_again(api, job):
    rows = np.vstack([X[:30], X[30:] + 0.5])
    score = api.ok("POST", f"{job}/score", json={"X": rows.tolist(), "y": Y.tolist()})
    assert f"equal to 30 of these {len(X)}" in score["warnings"][-1]


def test_a_score_names_labels_that_the_job_lacks(api, job):
    body = {"X": (X[:2] + 0.5).tolist(), "y": [Y.tolist()[0], "other"]}
    assert "no class 'other'" in api.ok("POST", f"{job}/score", json=body)["warnings"][-1]


def test_a_score_takes_one_table(api, job):
    dataset = api.ok("GET", job)["dataset"]
    for body in ({"dataset": [dataset]}, {"dataset": dataset, "X": X.tolist(), "y": Y.tolist()}):
        assert api.post(f"{job}/score", json=body).status_code == 422


def test_the_report_gives_the_error_at_the_priors_and_by_weight(api):
    lines = (
        f"{row[0]},{row[1]},{1 + i % 3},{y}" for i, (row, y) in enumerate(zip(X, Y, strict=True))
    )
    priors = {str(label): 1 + 20 * i for i, label in enumerate(np.unique(Y))}
    fields = {"weight": "w", "cv": 5, "priors": json.dumps(priors)}
    files = {"file": "\n".join(["a,b,w,label", *lines])}
    job = api.ok("POST", "/v1/fit", files=files, data=fields, headers={"Prefer": "wait=30"})
    error = api.ok("GET", job["links"]["result"])["validation"]["at_priors"]["error"]
    page = " ".join(api.get(job["links"]["report"]).text.split())
    assert f"Held-out error at the priors</dt> <dd> {error:.1%}" in page
    assert "rows, by weight, got a wrong" in page


def test_a_job_carries_its_datasets_warnings(api):
    text = WINE.read_text().replace("14.23", "NA", 1)
    job = api.ok("POST", "/v1/fit", files={"file": text})
    dataset = api.ok("GET", f"/v1/datasets/{job['dataset']}")
    assert dataset["dropped_rows"] == 1
    assert dataset["warnings"] == job["warnings"] != []
