"""Every door gives the same Y, labels, probabilities and typicality, with odd rows too."""

import csv
import io
import subprocess

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

import fisherlens
from fisherlens.sklearn import Discriminant
from tests.harness import FISHERLENS, WAIT, as_npz, blobs, environment
from tests.tables.files import from_columns

CODE = -9999
SPELLINGS = [["elm", "fir", "oak"], [3, 10, 200], [False, True], [0.25, 1.0, 2.5]]


def spoilt(X, generator, fills, share):
    wrong = generator.random(X.shape) < share
    return np.where(wrong, generator.choice(fills, X.shape), X)


def case(seed):
    """A table with gaps and codes, its fields and options, and new rows with more of them."""
    generator = np.random.default_rng(seed)
    names = SPELLINGS[seed % len(SPELLINGS)]
    X, _ = blobs(n=120, d=int(generator.integers(2, 7)), c=len(names), seed=seed)
    y = np.array(names)[np.arange(len(X)) % len(names)]
    new = spoilt(X[:25] + 0.1, generator, [np.nan, CODE, -3.4e38], 0.15)
    new[3] = np.nan
    new[7] = 1e4  # far beyond the training rows
    fields = {
        "method": ["gradient-lda", "min-error", "divergence"][seed % 3],
        "missing": ["impute", "drop_rows"][seed // 4 % 2],
        "missing_values": CODE,
        "cv": 3,
    }
    return spoilt(X, generator, [np.nan, CODE], 0.03), y, fields, new


def as_csv(X, **more):
    cells = np.where(np.isnan(X), "", X.astype(str))
    return from_columns(**{f"x{j + 1}": column for j, column in enumerate(cells.T)}, **more)


def as_lists(X):
    return np.where(np.isnan(X), None, X).tolist()


def as_npy(X):
    file = io.BytesIO()
    np.save(file, X)
    return file.getvalue()


def numbers(values):
    return np.array(
        [[np.nan if cell in ("", None) else cell for cell in row] for row in values], float
    )


def in_process(model, X):
    classes = (
        dict(zip(model.labels.tolist(), model.classes, strict=True))
        if model.labels is not None
        else {}
    )
    labels = [classes.get(label, label) for label in model.predict(X).tolist()]
    return model.transform(X), labels, model.predict_proba(X), model.typicality(X)


def over_http(api, id, **request):
    predicted = api.ok("POST", f"/v1/jobs/{id}/predict", **request)
    Y = api.ok("POST", f"/v1/jobs/{id}/transform", **request)["Y"]
    typicality = np.array(predicted["typicality"], float)
    return numbers(Y), predicted["labels"], numbers(predicted["probabilities"]), typicality


def as_tensors(api, id, X):
    tensor = {"name": "X", "shape": X.shape, "datatype": "FP64", "data": as_lists(X)}
    outputs = api.ok("POST", f"/v2/models/{id}/infer", json={"inputs": [tensor]})["outputs"]
    Y, labels, probabilities, typicality = (
        np.reshape(each["data"], each["shape"]) for each in outputs
    )
    return (
        numbers(Y),
        [label or None for label in labels],
        numbers(probabilities),
        typicality.astype(float),
    )


def by_client(client, id, X):
    predicted = client.predict(id, X)
    return client.transform(id, X), predicted.labels, predicted.probabilities, predicted.typicality


def by_command(service, id, content):
    def table(action):
        command = [*FISHERLENS, action, id, "-", "--url", service.url]
        printed = subprocess.check_output(command, input=content, env=environment(), text=True)
        return list(csv.reader(io.StringIO(printed)))[1:]

    predicted = table("predict")
    labels = [row[0] or None for row in predicted]
    return (
        numbers(row or [""] for row in table("transform")),
        labels,
        numbers(row[1:-2] for row in predicted),
        numbers(row[-2:-1] for row in predicted).ravel(),
    )


@pytest.mark.parametrize("seed", range(8))
def test_every_door_gives_the_same_answer(api, client, service, seed):
    X, y, fields, new = case(seed)
    body = {"X": as_lists(X), "y": y.tolist(), **fields}
    id = api.ok("POST", "/v1/fit", json=body, headers=WAIT)["id"]
    Y, labels, probabilities, typicality = in_process(fisherlens.fit(X, y, **fields), new)
    usable = ~np.isin(new, [CODE, -3.4e38]) & ~np.isnan(new)
    answered = usable.any(axis=1) if fields["missing"] == "impute" else usable.all(axis=1)
    answered[7] = False
    assert [label is not None for label in labels] == answered.tolist()
    frame = pd.DataFrame(new, columns=[f"x{j + 1}" for j in range(X.shape[1])])
    doors = {
        "downloaded model": in_process(client.model(id), new),
        "JSON": over_http(api, id, json={"X": as_lists(new)}),
        "CSV": over_http(api, id, content=as_csv(new)),
        "npy": over_http(api, id, content=as_npy(new)),
        "/v2": as_tensors(api, id, new),
        "client": by_client(client, id, new),
        "client, with a frame": by_client(client, id, frame.iloc[:, ::-1]),
        "client's own job": by_client(client, client.fit(X, y, **fields), new),
        "command line": by_command(service, id, as_csv(new)),
    }
    for door, found in doors.items():
        assert_allclose(found[0], Y, atol=1e-7, err_msg=door)
        assert found[1] == labels, door
        assert_allclose(found[2], probabilities, atol=1e-7, err_msg=door)
        assert_allclose(found[3], typicality, atol=1e-7, err_msg=door)
    estimator = Discriminant(**fields).fit(X, np.unique(y, return_inverse=True)[1])
    assert_allclose(estimator.predict_proba(new[answered]), probabilities[answered])
    with pytest.raises(ValueError, match=r"Row 4|NaN"):
        estimator.predict(np.where(answered[:, None] | (np.arange(25) == 3)[:, None], new, 0))


@pytest.mark.parametrize("missing", ["impute", "drop_rows"])
def test_a_score_covers_the_rows_that_predict_answers(api, client, missing):
    X, y, fields, new = case(0)
    job = client.fit(X, y, **fields | {"missing": missing})
    expected = client.model(job).score(new, y[:25])
    stored = client.upload(new, y[:25], missing="drop_rows", measured_values="all")
    for found in (client.score(job, new, y[:25]), client.score(job, stored)):
        assert (found.n_samples, found.confusion) == (expected.n_samples, expected.confusion)


def test_a_test_table_may_ask_for_imputing_of_its_own(client):
    X, y, fields, new = case(4)
    job = client.fit(X, y, **fields)
    assert client.score(job, new, y[:25], missing="impute").n_samples == 24


def test_codes_sent_with_new_rows_add_to_the_jobs(api, client):
    X, y = blobs(d=2)
    id = client.fit(X, y, missing_values=CODE).id
    new = np.array([[CODE, 1], [65535, 1], [0.5, 1]])
    query = {"missing_values": 65535}
    for request in (
        {"json": {"X": new.tolist()}, "params": query},
        {"json": {"X": new.tolist(), "missing_values": [65535]}},
        {"content": as_csv(new), "params": query},
        {"content": as_npy(new), "params": query},
    ):
        assert [label is None for label in over_http(api, id, **request)[1]] == [True, True, False]
    assert np.isfinite(over_http(api, id, json={"X": new.tolist()})[0][1]).all()
    url, content = f"/v1/jobs/{id}/score", as_csv(new, y=y[:3])
    assert api.ok("POST", url, content=content, params=query)["n_samples"] == 1


def test_booleans_are_spelt_one_way_and_score_across_doors(api, client):
    X, _ = blobs(c=2)
    y = np.arange(len(X)) % 2 == 0
    frame = pd.DataFrame(X, columns=["x1", "x2", "x3", "x4"]).assign(y=y)
    jobs = [
        client.fit(X, y),
        client.fit(frame, "y"),
        client.fit(as_npz(X, y)),
        api.ok("POST", "/v1/fit", json={"X": X.tolist(), "y": y.tolist()}, headers=WAIT)["id"],
    ]
    model = fisherlens.fit(X, y)
    assert (
        {tuple(client.result(job).classes) for job in jobs}
        == {model.classes}
        == {("false", "true")}
    )
    from_r = as_csv(X, y=np.where(y, "TRUE", "FALSE")).encode()
    for job in (*jobs, client.fit(from_r)):
        errors = client.score(job, from_r), client.score(job, X, y), client.model(job).score(X, y)
        assert {each.error for each in errors} == {model.score(X, y).error}
