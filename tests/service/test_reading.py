"""New rows are read as the job's own table was, whichever route they come by."""

import numpy as np
import pytest
from numpy.testing import assert_allclose

from tests.harness import WAIT, blobs
from tests.tables.files import from_columns, text

X, Y = blobs(d=3)
A, B, C = X.T
PLAIN = from_columns(a=A, b=B, c=C, label=Y)
WITH_COMMAS = PLAIN.replace(",", ";").replace(".", ",")


def fit(api, content, **fields):
    job = api.ok("POST", "/v1/fit", files={"file": content}, data=fields, headers=WAIT)
    assert job["status"] == "succeeded", job["error"]
    return job["id"]


def upload(api, content, **fields):
    return api.ok("POST", "/v1/datasets", files={"file": content}, data=fields)


def projected(api, id, **request):
    return api.ok("POST", f"/v1/jobs/{id}/transform", **request)["Y"]


def refusal(reply):
    assert reply.status_code == 422, reply.text
    return f"{reply.json()['code']}: {reply.json()['detail']}"


def coded(*codes):
    return np.array(codes)[np.arange(len(X)) % 3]


def test_codes_that_differ_by_a_last_zero_are_two_classes(api):
    codes = coded("1.1", "1.10", "2.0")
    id = fit(api, from_columns(a=A, b=B, c=C, label=codes))
    assert api.result(id)["classes"] == ["1.1", "1.10", "2"]
    only = from_columns(a=A[1::3], b=B[1::3], c=C[1::3], label=codes[1::3])
    assert api.ok("POST", f"/v1/jobs/{id}/score", content=only)["error"] < 0.2


def test_a_label_that_lost_its_last_zero_is_still_the_jobs_class(api):
    padded = from_columns(a=A, b=B, c=C, label=coded("0.25", "0.50", "1.00"))
    short = from_columns(a=A, b=B, c=C, label=coded("0.25", "0.5", "1"))
    for first, second in ((padded, short), (short, padded)):
        id = fit(api, first)
        same, other = (api.ok("POST", f"/v1/jobs/{id}/score", content=c) for c in (first, second))
        assert other == same
        assert fit(api, second, method="mlse", source=id)


@pytest.mark.parametrize(
    ("table", "rows", "first"),
    [
        (WITH_COMMAS, "a;b;c\n1.500;2;3", 1500),
        (WITH_COMMAS, "a;b;c\n1,500;2;3", 1.5),
        (WITH_COMMAS, "a;b;c\n1.500;2.0;3", 1.5),
        (WITH_COMMAS, "a,b,c\n1.5,2,3", 1.5),
        (PLAIN, 'a,b,c\n"1,500",2,3', 1500),
        (PLAIN, "a;b;c\n1.500;2;3", 1.5),
        (PLAIN, "a;b;c\n1,500;2,0;3", 1.5),
    ],
    ids=lambda value: str(value)[:20],
)
def test_the_jobs_decimal_mark_settles_what_new_rows_leave_open(api, table, rows, first):
    id = fit(api, table)
    assert projected(api, id, content=rows) == projected(api, id, json={"X": [[first, 2, 3]]})


@pytest.mark.parametrize(
    ("table", "rows"),
    [(WITH_COMMAS, "a,b,c\n1.500,2,3"), (PLAIN, "a;b;c\n1,500;2;3")],
    ids=["commas", "points"],
)
def test_a_delimiter_that_speaks_against_the_jobs_mark_is_asked_about(api, table, rows):
    url = f"/v1/jobs/{fit(api, table)}/predict"
    assert "`decimal`" in refusal(api.post(url, content=rows))
    assert api.ok("POST", url, content=rows, params={"decimal": "point"})["labels"]


def test_score_and_an_adapted_job_keep_the_decimal_mark(api):
    whole = (1000 * (X + 20)).astype(int)
    lines = [f"{a:,};{b:,};{c:,};{y}" for (a, b, c), y in zip(whole, Y, strict=True)]
    table = text("a;b;c;label", *lines).replace(",", ".")
    id = fit(api, table, decimal="comma")
    for job in (id, fit(api, table, method="mlse", source=id)):
        assert api.ok("POST", f"/v1/jobs/{job}/score", content=table)["error"] < 0.2


GENES = from_columns(TP53=A, MYC=B, twin=C, label=Y).replace("twin", "TP53")
MOVED = from_columns(twin=C, TP53=A, MYC=B, label=Y).replace("twin", "TP53")


def test_repeated_names_in_the_jobs_order_or_told_apart_are_matched(api):
    id = fit(api, GENES)
    expected = projected(api, id, json={"X": X.tolist()})
    for content in (GENES, from_columns(TP53_2=C, TP53=A, MYC=B)):
        assert_allclose(projected(api, id, content=content), expected)


def test_repeated_names_in_another_order_are_refused_by_every_route(api):
    id, dataset = fit(api, GENES), upload(api, MOVED)["id"]
    replies = [
        api.post(f"/v1/jobs/{id}/transform", content=MOVED),
        api.post(f"/v1/jobs/{id}/score", content=MOVED),
        api.post(f"/v1/jobs/{id}/score", json={"dataset": dataset}),
        api.post("/v1/fit", content=MOVED, params={"method": "mlse", "source": id}),
        api.post("/v1/jobs", json={"dataset": dataset, "method": "mlse", "source": id}),
        api.post("/v1/jobs", json={"dataset": [api.job(id)["dataset"], dataset]}),
    ]
    for reply in replies:
        assert refusal(reply).startswith("repeated_name: Several columns are called 'TP53'")


def test_repeated_names_are_refused_where_only_other_columns_show_the_reversal(api):
    id = fit(api, from_columns(TP53=A, MYC=B, twin=C, EGFR=A * B, label=Y).replace("twin", "TP53"))
    content = from_columns(EGFR=A * B, twin=C, MYC=B, TP53=A).replace("twin", "TP53")
    assert "'TP53'" in refusal(api.post(f"/v1/jobs/{id}/predict", content=content))


def test_json_rows_are_matched_by_the_features_sent_with_them(api):
    id = fit(api, PLAIN)
    body = {"X": X[:, ::-1].tolist(), "features": ["C", "b", "a"]}
    assert_allclose(projected(api, id, json=body), projected(api, id, content=PLAIN))


def test_unnamed_row_names_in_the_last_column_are_ids(api):
    dataset = upload(api, from_columns(a=A, b=B, label=Y, **{"": np.arange(len(X)) // 2}))
    assert dataset["features"] == ["a", "b"]
    assert dataset["ignored_columns"] == [{"name": "4", "reason": "an id"}]


def test_constant_features_are_refused_before_queueing(api):
    def table(value, labels="pq"):
        return text("a,b,label", *(f"{value},2.5,{label}" for label in labels * 5), "9.5,9.5,")

    tables = table(1.5), table(1.5), table(3.5, "r")
    first, same, other = (upload(api, content)["id"] for content in tables)
    replies = [
        api.post("/v1/fit", content=table(1.5)),
        api.post("/v1/jobs", json={"dataset": first}),
        api.post("/v1/jobs", json={"dataset": [first, same]}),
    ]
    assert all(refusal(reply).startswith("constant_features") for reply in replies)
    assert api.fit([first, other])


@pytest.mark.parametrize("method", ["mlse", "mlest"])
def test_a_stored_scene_loses_no_row_to_a_column_that_the_source_lacks(api, method):
    source, numbers = fit(api, PLAIN), np.arange(len(X))
    scene = from_columns(
        id=[f"p{number}" for number in numbers],
        cloud=np.where(numbers % 4, A * B, np.nan),
        c=C,
        b=np.where(numbers == 8, np.nan, B + 0.3),
        a=A,
        w=1 + numbers % 2,
        label=np.where(numbers % 5, Y, ""),
    )
    dataset = upload(api, scene, weight="w")
    assert dataset["dropped_rows"] == 23
    stored = api.fit(dataset["id"], method=method, source=source)
    direct = fit(api, scene, weight="w", method=method, source=source)
    found, expected = (api.ok("GET", f"/v1/jobs/{id}/projection") for id in (stored, direct))
    assert (found["ids"], found["labels"]) == (expected["ids"], expected["labels"])
    assert_allclose(found["Y"], expected["Y"])
    assert api.result(stored)["J"] == pytest.approx(api.result(direct)["J"])
    losses = [warning for warning in api.job(stored)["warnings"] if "missing values" in warning]
    assert losses == ["Left out 1 row with missing values: row 10."]
    url = f"/v1/jobs/{source}/score"
    by_id = api.ok("POST", url, json={"dataset": dataset["id"]})
    by_file = api.ok("POST", url, content=scene, params={"weight": "w"})
    assert by_id["confusion"] == by_file["confusion"]


def test_a_label_that_the_source_lacks_is_refused_from_an_incomplete_row_too(api):
    scene = from_columns(a=A, b=B, c=C, cloud=A * B, label=Y) + "1,2,3,,rice\n"
    dataset = upload(api, scene, missing="drop_rows")["id"]
    body = {"dataset": dataset, "method": "mlse", "source": fit(api, PLAIN)}
    assert "rice" in refusal(api.post("/v1/jobs", json=body))


def test_nodata_is_a_gap_in_json_and_in_tensors(api):
    id, rows = fit(api, PLAIN), [[1, -3.4e38, 3], [1, 2, 3]]
    for X in (rows, rows * 500, [dict(zip("abc", row, strict=True)) for row in rows]):
        labels = api.ok("POST", f"/v1/jobs/{id}/predict", json={"X": X})["labels"]
        assert [label is None for label in labels[:2]] == [True, False]
    tensor = {"name": "X", "shape": [2, 3], "datatype": "FP32", "data": rows}
    body = {"inputs": [tensor], "outputs": [{"name": "label"}]}
    reply = api.ok("POST", f"/v2/models/{id}/infer", json=body)
    assert reply["outputs"][0]["data"] == ["", labels[1]]


def test_a_stored_dataset_is_matched_as_its_file_is(api):
    id = fit(api, from_columns(**{"Leaf.Length": A, "Leaf.Width": B, "mass": C, "label": Y}))
    content = from_columns(MASS=C, leaf_width=B, leaf_length=A, label=Y)
    url = f"/v1/jobs/{id}/score"
    by_id = api.ok("POST", url, json={"dataset": upload(api, content)["id"]})
    assert by_id["confusion"] == api.ok("POST", url, content=content)["confusion"]


def test_an_id_that_repeats_is_the_group_of_a_fit_and_no_concern_of_new_rows(api):
    content = from_columns(patient=np.arange(len(Y)) % 6, a=A, b=B, c=C, label=Y)
    dataset = upload(api, content)
    assert (dataset["group"], dataset["group_guessed"], dataset["n_groups"]) == ("patient", True, 6)
    assert "`group=none`" in dataset["warnings"][-1]
    assert upload(api, content, group="none")["n_groups"] is None
    id = fit(api, content, cv="10")
    assert api.result(id)["validation"]["folds"] <= 6
    warnings = " ".join(api.job(id)["warnings"])
    assert "`group=none`" in warnings
    assert "cv is 10" in warnings
    assert "group" not in str(api.ok("POST", f"/v1/jobs/{id}/score", content=content)["warnings"])
    assert len(projected(api, id, files={"file": content}, data={"group": "none"})) == len(Y)
    named = api.post("/v1/fit", files={"file": content}, data={"group": "patient", "cv": "10"})
    assert named.status_code == 422
