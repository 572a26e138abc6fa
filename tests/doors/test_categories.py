"""A table with categories answers, through every door, as the same table coded by hand."""

import io
import json
import subprocess
from dataclasses import replace

import numpy as np
import pandas as pd
import polars as pl
import pytest
import tritonclient.http as triton
from numpy.testing import assert_allclose

import fisherlens
from fisherlens import InvalidInput, Model
from fisherlens.core.data.sample import Outline
from fisherlens.core.fitting import estimate_memory
from fisherlens.core.methods.registry import parse_options
from fisherlens.sklearn import Discriminant
from tests.harness import FISHERLENS, WAIT, environment

COLOURS = ["blue", "green", "red"]
OPTIONS = {"shrinkage": 0.1, "cv": 0}


def made(n=240, seed=0):
    rng = np.random.default_rng(seed)
    y = np.arange(n) % 3
    colour = np.array(COLOURS, object)[np.where(rng.random(n) < 0.6, y, rng.integers(3, size=n))]
    colour[rng.random(n) < 0.1] = None
    table = {
        "size": np.exp(rng.normal(size=n) + 0.3 * y).round(4),
        "colour": colour,
        "fever": np.where(rng.random(n) < 0.2 + 0.3 * y, "Yes", "No"),
        "weight_kg": np.exp(rng.normal(size=n)).round(4),
    }
    return pd.DataFrame(table), np.array(["a", "b", "c"])[y]


def by_hand(frame):
    colours = [frame["colour"] == name for name in COLOURS] + [frame["colour"].isna()]
    columns = [frame["size"], *colours, frame["fever"] == "Yes", frame["weight_kg"]]
    return np.column_stack(columns).astype(float)


def csv(frame):
    return frame.to_csv(index=False).encode()


def as_lists(frame):
    return json.loads(frame.to_json(orient="values"))


X, Y = made()
# In another order, and with no blue
NEW = made(60, seed=1)[0].query("colour != 'blue'").sort_values("colour", ascending=False)
BY_HAND = fisherlens.fit(by_hand(X), Y, **OPTIONS)
RIGHT = BY_HAND.predict_proba(by_hand(NEW))
NAMES = ["size", *(f"colour={name}" for name in (*COLOURS, "(missing)")), "fever=Yes", "weight_kg"]


@pytest.fixture(scope="module")
def job(api):
    fields = OPTIONS | {"categorical": "colour"}
    table = csv(X.assign(label=Y))
    return api.ok("POST", "/v1/fit", params=fields, content=table, headers=WAIT)["id"]


def test_the_library_and_the_estimator():
    as_polars = pl.DataFrame(as_lists(X), list(X.columns), orient="row")
    for table in (X, X.astype({"colour": "category"}), as_polars):
        model = Model.from_bytes(fisherlens.fit(table, Y, **OPTIONS).to_bytes())
        assert list(model.prepared_features) == NAMES
        for rows in (
            NEW,
            NEW.iloc[:, ::-1],
            as_lists(NEW),
            NEW.assign(fever=NEW["fever"] == "Yes"),
        ):
            assert_allclose(model.predict_proba(rows), RIGHT)
    assert {each.feature for each in model.result.feature_ranking} == set(NAMES)
    assert model.result.warnings == []
    assert_allclose(model.predict_proba(NEW[:1]), RIGHT[:1])
    assert_allclose(fisherlens.fit(as_lists(X), Y, **OPTIONS).predict_proba(as_lists(NEW)), RIGHT)
    assert_allclose(Discriminant(**OPTIONS).fit(X, Y).predict_proba(NEW), RIGHT)


def test_new_rows_in_every_form(api, client, job):
    url = f"/v1/jobs/{job}/predict"
    backwards = NEW.iloc[:, ::-1]
    requests = [
        {"content": csv(backwards)},
        {"content": NEW.to_csv(index=False, header=False)},
        {"json": {"X": as_lists(NEW)}},
        {"json": {"X": as_lists(backwards), "features": list(backwards.columns)}},
        {"json": {"X": json.loads(NEW.to_json(orient="records"))}},
    ]
    for request in requests:
        reply = api.ok("POST", url, **request)
        assert_allclose(reply["probabilities"], RIGHT)
        assert reply["warnings"] == []
    for rows in (NEW, as_lists(NEW)):
        assert_allclose(client.predict(job, rows).probabilities, RIGHT)
    assert_allclose(client.model(job).predict_proba(NEW), RIGHT)
    assert api.ok("GET", f"/v1/jobs/{job}/W")["features"] == NAMES
    assert "colour=red" in api.get(f"/v1/jobs/{job}/report").text


@pytest.mark.parametrize("binary", [True, False])
def test_the_open_inference_protocol(service, job, binary):
    texts = np.array([[str(cell or "") for cell in row] for row in as_lists(NEW)], object)
    with triton.InferenceServerClient(service.url.removeprefix("http://")) as server:
        assert server.get_model_metadata(job)["categories"]["colour"] == COLOURS
        tensor = triton.InferInput("X", texts.shape, "BYTES").set_data_from_numpy(texts, binary)
        assert_allclose(server.infer(job, [tensor]).as_numpy("probabilities"), RIGHT)


def test_the_command_line(service, tmp_path):
    (tmp_path / "table.csv").write_bytes(csv(X.assign(label=Y)))
    flags = ["--categorical", "all", "--shrinkage", "0.1", "--cv", "0", "--model", "model.npz"]
    command = [*FISHERLENS, "fit", "table.csv", *flags]
    subprocess.run(command, cwd=tmp_path, env=environment(url=service.url), check=True)
    assert_allclose(fisherlens.load(tmp_path / "model.npz").predict_proba(NEW), RIGHT)


def test_tables_in_every_form(api, client):
    body = {"X": as_lists(X), "y": Y.tolist(), "features": list(X.columns), **OPTIONS}
    parts = np.array_split(np.argsort(X["colour"].fillna("").to_numpy(), kind="stable"), 3)
    shards = [
        client.upload(csv(X.assign(label=Y).iloc[part]), categorical="colour") for part in parts
    ]
    jobs = [
        client.fit(X, Y, **OPTIONS),
        client.fit(X.assign(label=Y), features=list(X.columns), **OPTIONS),
        client.fit(shards, **OPTIONS),
        api.ok("POST", "/v1/fit", json=body, headers=WAIT)["id"],
    ]
    for each in jobs:
        assert_allclose(client.predict(each, NEW).probabilities, RIGHT)


def test_scoring_and_carrying_to_a_scene(client, job):
    scene, labels = made(seed=2)
    right = BY_HAND.score(by_hand(scene), labels).confusion
    stored = client.upload(csv(scene.assign(label=labels)), categorical="all")
    assert dict(stored.categories[0]) == {"name": "colour", "levels": COLOURS}
    for table in ((stored,), (scene, labels), (csv(scene.assign(label=labels)),)):
        assert client.score(job, *table).confusion == right
    carried = fisherlens.fit(by_hand(scene), None, "mlse", source=BY_HAND, estimate="means")
    expected = carried.predict_proba(by_hand(NEW))
    options = {"method": "mlse", "estimate": "means"}
    by_service = client.fit(csv(scene), source=job, **options)
    assert_allclose(client.predict(by_service, NEW).probabilities, expected, atol=1e-6)
    by_library = fisherlens.fit(scene, source=client.model(job), **options)
    assert_allclose(by_library.predict_proba(NEW), expected, atol=1e-6)


def test_an_unseen_level_counts_for_no_class_and_is_mentioned(api, job):
    row = NEW[:1].assign(colour="Purple")
    coded = by_hand(row)
    coded[0, 1:5] = by_hand(X)[:, 1:5].mean(axis=0)
    reply = api.ok("POST", f"/v1/jobs/{job}/predict", content=csv(row))
    assert_allclose(reply["probabilities"], BY_HAND.predict_proba(coded))
    assert "'colour'" in reply["warnings"][0]
    assert api.ok("POST", f"/v1/jobs/{job}/transform", content=csv(row))["warnings"]


@pytest.mark.parametrize("method", ["gradient-lda", "min-error", "divergence", "auto"])
def test_folds_and_other_steps_leave_the_indicators_alone(method):
    gappy = X.assign(size=X["size"].mask(np.arange(len(X)) % 20 == 0))
    coded = by_hand(gappy)
    coded[:, 0] = np.nan_to_num(coded[:, 0], nan=np.nanmin(coded[:, 0]) / 2)
    coded[:, [0, -1]] = np.log(coded[:, [0, -1]])
    model = fisherlens.fit(gappy, Y, method, prepare="log", missing="impute", cv=3)
    assert_allclose(model.transform(gappy), (coded - model.center) @ model.W, atol=1e-9)
    assert model.result.validation.error < 0.35


def test_numbers_are_a_category_when_named(client):
    numbered = X.assign(colour=X["colour"].map({"blue": 10, "green": 20, "red": 30}))
    new = NEW.assign(colour=NEW["colour"].map({"green": 20, "red": 30}))
    model = fisherlens.fit(numbered, Y, categorical=["colour"], **OPTIONS)
    assert_allclose(model.predict_proba(new), RIGHT)
    fitted = client.fit(csv(numbered.assign(label=Y)), categorical="colour", **OPTIONS)
    rows = new.assign(fever=new["fever"] == "Yes").to_numpy(float)
    assert_allclose(client.predict(fitted, rows).probabilities, RIGHT)


@pytest.mark.parametrize("column", [np.char.upper(Y), Y == "a", [f"n{i}" for i in range(len(Y))]])
def test_the_label_in_another_form_or_a_name_is_not_taken_unasked(client, column):
    column = np.array(column)
    table = X.assign(extra=np.where(column, "this", "that") if column.dtype == bool else column)
    for fit in (fisherlens.fit, client.fit):
        with pytest.raises(InvalidInput, match=r"'extra'.*categorical"):
            fit(table, Y)
    assert "extra" not in client.upload(csv(table.assign(label=Y)), categorical="all").features
    assert "extra" in client.upload(csv(table.assign(label=Y)), categorical="extra").features


@pytest.mark.parametrize(
    ("columns", "fields", "taken"),
    [
        (["size", "colour", "fever", "weight_kg"], {}, ["fever"]),
        (["size", "colour", "fever"], {}, ["colour", "fever"]),
        (["size", "colour"], {}, []),
        (["colour", "fever"], {}, ["colour", "fever"]),
        (["size", "colour", "fever"], {"categorical": "none"}, []),
        (["size", "colour", "fever"], {"features": "size,colour"}, ["colour"]),
    ],
)
def test_which_text_is_used(client, columns, fields, taken):
    dataset = client.upload(csv(X[columns].assign(label=Y)), **fields)
    assert [each.name for each in dataset.categories] == taken
    assert dataset.n_samples == len(X)
    if "colour" not in taken:
        assert "`categorical`" in " ".join(dataset.warnings)


def test_typed_booleans_are_used(client):
    file = io.BytesIO()
    columns = {"size": X["size"].to_numpy(), "ill": X["fever"].to_numpy() == "Yes", "label": Y}
    pl.DataFrame(columns).write_parquet(file)
    assert client.model(client.fit(file.getvalue())).prepared_features == ("size", "ill=true")


def test_words_are_not_taken_for_a_models_measurements(api, client):
    fitted = client.fit(csv(X.assign(colour=X["size"] ** 2, label=Y)))
    stored = client.upload(csv(X.assign(label=Y)), categorical="all")
    reply = api.post(f"/v1/jobs/{fitted.id}/score", json={"dataset": stored.id})
    assert reply.json()["code"] == "not_a_number"


def test_levels_that_may_be_slips_of_the_keyboard_are_mentioned(client):
    table = X.assign(colour=["Red", *X["colour"][1:]], label=Y)
    dataset = client.upload(csv(table), categorical="colour")
    assert dataset.categories[0].levels == ["Red", *COLOURS]
    assert "kept apart, in 'colour'" in " ".join(dataset.warnings)


def test_booleans_stay_numbers_where_no_category_is_wanted(api, client):
    table = X[["size"]].assign(ill=X["fever"] == "Yes")
    body = {
        "X": as_lists(table),
        "y": Y.tolist(),
        "features": ["size", "ill"],
        "categorical": "none",
    }
    models = [
        fisherlens.fit(table, Y, categorical="none"),
        client.model(client.fit(table, Y, categorical="none")),
        client.model(api.ok("POST", "/v1/fit", json=body, headers=WAIT)["id"]),
    ]
    assert {model.prepared_features for model in models} == {("size", "ill")}


def test_the_memory_of_a_job_counts_its_indicators():
    outline = Outline(10**6, ("town",), {"a": 500_000, "b": 500_000})
    towns = replace(outline, levels={"town": tuple(map(str, range(200)))})
    assert estimate_memory(parse_options("lda", {"cv": 0}), towns) > 8 * 200 * 10**6


def test_the_clients_labels_stay_as_they_are_typed(client):
    labels = np.array(["007", "7", "NA"])[np.arange(len(X)) % 3]
    assert set(client.model(client.fit(X, labels)).classes) == {"007", "7", "NA"}
