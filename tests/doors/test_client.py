import io
import socket
from itertools import islice

import httpx
import numpy as np
import pandas as pd
import polars as pl
import pytest

import fisherlens
from fisherlens.client import Client, JobFailed, ServiceError, Unreachable
from tests.harness import ENDLESS, WINE, blobs

X, y = blobs()
NAMES = ["id", "sepal, width", "é", "lat"]


def test_arrays_give_what_the_library_gives(client):
    options = {"method": "divergence", "priors": dict.fromkeys(y, 1), "n_components": np.int64(2)}
    job, local = client.fit(X, y, **options), fisherlens.fit(X, y, **options)
    np.testing.assert_allclose(client.transform(job, X), local.transform(X), atol=1e-6)
    np.testing.assert_allclose(client.projection(job).Y, local.transform(X), atol=1e-6)
    assert client.predict(job, X.tolist()).labels == local.predict(X).tolist()
    assert client.score(job, X, y).error == local.score(X, y).error
    assert pytest.approx(local.result.J) == client.result(job).J


@pytest.mark.parametrize("make", [pd.DataFrame, pl.DataFrame])
def test_a_frame_keeps_its_names_and_is_matched_by_them(client, make):
    columns = dict(zip(NAMES, X.T, strict=True))
    job = client.fit(make(columns), y)
    assert client.model(job).features == tuple(NAMES)
    reordered = dict(reversed(columns.items()))
    for rows in (reordered, reordered | {"note": ["text"] * len(y)}):
        np.testing.assert_allclose(client.transform(job, make(rows)), client.transform(job, X))


def test_a_frame_with_repeated_names_must_keep_its_order(client):
    frame = pd.DataFrame(X, columns=["TP53", "MYC", "TP53", "EGFR"])
    job = client.fit(frame, y)
    np.testing.assert_allclose(client.transform(job, frame), client.transform(job, X))
    with pytest.raises(ServiceError, match="called 'TP53'"):
        client.transform(job, frame.iloc[:, ::-1])


def test_a_frame_may_hold_its_label_and_other_columns(client):
    frame = pd.DataFrame(X, columns=list("pqrs"))
    frame = frame.assign(kind=pd.Categorical(y), flag=X[:, 0] > 0, plot=np.arange(len(y)) // 9)
    dataset = client.upload(frame, "kind", group="plot", ignore=["r", "s"])
    assert (dataset.features, dataset.label, dataset.n_groups) == (["p", "q", "flag"], "kind", 10)
    assert client.transform(client.fit(dataset), frame).shape == (len(y), 2)


@pytest.mark.parametrize(
    "labels",
    [[10, 2, 33], ["a", None, 'é,\n"'], ["007", "7", "0.10"], ["NA", "null", "?"]],
)
def test_labels_come_back_as_they_went(client, labels):
    dataset = client.upload(X, (labels * 45)[: len(X)])
    wanted = {str(label) for label in labels if label is not None}
    assert {each.label for each in dataset.classes} == wanted


def test_masked_values_are_gaps(client):
    masked = np.ma.masked_equal([X[0], [-9999, *X[1, 1:]]], -9999)
    labels = np.ma.masked_equal(y, y[0])
    job, local = client.fit(X, labels), fisherlens.fit(X, labels)
    assert set(local.classes) == set(client.result(job).classes) == set(y) - {y[0]}
    for Y in (client.transform(job, masked), local.transform(masked)):
        assert np.isnan(Y[:, 0]).tolist() == [False, True]


def test_columns_named_by_numbers_are_matched_by_them(client):
    frame = pd.DataFrame(X)
    job = client.fit(frame.assign(t=y), "t")
    result = client.result(job)
    assert result.features == ["0", "1", "2", "3"]
    Y = (X - result.center) @ result.W
    np.testing.assert_allclose(client.transform(job, frame[[3, 2, 1, 0]]), Y, atol=1e-9)
    named = client.fit(X, y, features=list("pqrs"))
    np.testing.assert_allclose(client.transform(named, frame), Y, atol=1e-6)


@pytest.mark.parametrize("names", [[f"s{i}" for i in range(len(y))], np.arange(len(y)) // 2])
def test_an_index_names_the_rows(client, names):
    frame = pd.DataFrame(X, pd.Index(names, name="tree"), list("pqrs"))
    job = client.fit(frame.assign(kind=y).set_index("kind", append=True), "kind")
    assert client.result(job).features == list("pqrs")
    assert client.projection(job).ids == client.predict(job, frame).ids == list(map(str, names))


def test_a_path_bytes_and_an_open_file_are_one_table(client, wine):
    wanted = client.transform(wine, WINE)
    for data in (str(WINE), WINE.read_bytes(), io.StringIO(WINE.read_text())):
        np.testing.assert_array_equal(client.transform(client.fit(data), WINE), wanted)
    assert wine.name == "wine.csv"


def test_a_row_with_a_gap_has_no_answer(client):
    prediction = client.predict(client.fit(X, y), [X[0], [np.nan, 0, 0, 0]])
    assert prediction.labels[1] is None
    assert np.isnan(prediction.probabilities).tolist() == [[False] * 3, [True] * 3]


def test_a_downloaded_model_needs_no_service(client, wine, tmp_path):
    (tmp_path / "model.npz").write_bytes(client.download(wine, "model"))
    projected = fisherlens.load(tmp_path / "model.npz").transform(pd.read_csv(WINE))
    np.testing.assert_allclose(projected, client.transform(wine, WINE), atol=1e-12)


def test_shards_and_a_source(client):
    shards = [client.upload(X[half::2], y[half::2]) for half in (0, 1)]
    source = client.fit(shards, shrinkage=0.1)
    assert source.dataset == [shard.id for shard in shards]
    scene = client.fit(X + 0.1, method="mlse", source=source, estimate=["priors", "means"])
    assert client.result(scene).estimate == ["priors", "means"]


def test_progress_gives_every_point_once(client):
    job = client.submit(X, y, **ENDLESS | {"max_iter": 6000})
    assert [point.iteration for point in client.progress(job)] == list(range(6001))


def test_waiting_ends_with_a_timeout_or_a_cancel(client):
    job = client.submit(X, y, **ENDLESS)
    assert len(list(islice(client.progress(job), 3))) == 3
    with pytest.raises(TimeoutError, match="still running"):
        client.wait(job, timeout=0.05)
    client.cancel(job)
    with pytest.raises(JobFailed, match="canceled") as raised:
        client.wait(job.id)
    assert raised.value.job.status == "canceled"


def test_lists_are_paged_and_things_are_deleted(client):
    made = [client.upload(X[:9], y[:9]) for _ in range(27)]
    assert [each.id for each in islice(client.datasets(), 27)] == [each.id for each in made[::-1]]
    job = client.fit(made[0])
    assert next(client.jobs()).id == job.id
    client.delete(job)
    client.delete(made[0].id)
    for look in (lambda: client.job(job), lambda: client.dataset(made[0].id)):
        with pytest.raises(ServiceError, match="There is no"):
            look()


def test_a_refusal_carries_the_service_s_words(client):
    with pytest.raises(ServiceError, match="Did you mean 'shrinkage'") as raised:
        client.fit(X, y, shrinkge=0.1)
    assert (raised.value.status, raised.value.code) == (422, "unknown_option")
    with pytest.raises(fisherlens.InvalidInput, match="is not an id"):
        client.delete("../datasets")


@pytest.mark.parametrize("fault", ["reply lost", "busy"])
def test_a_repeated_submission_makes_one_job(service, monkeypatch, fault):
    send, replies = httpx.HTTPTransport.handle_request, []

    def spoil_the_first(transport, request):
        replies.append(send(transport, request))
        replies[-1].read()
        if len(replies) > 1:
            return replies[-1]
        if fault == "busy":
            return httpx.Response(503)
        raise httpx.ReadError("reset")

    monkeypatch.setattr(httpx.HTTPTransport, "handle_request", spoil_the_first)
    with Client(service.url) as client:
        job = client.submit(WINE)
    assert [reply.json()["id"] for reply in replies] == [job.id] * 2


def test_no_service_is_told_with_the_remedy():
    with socket.socket() as silent:
        silent.bind(("127.0.0.1", 0))
        with (
            Client(f"127.0.0.1:{silent.getsockname()[1]}") as client,
            pytest.raises(Unreachable, match="fisherlens serve"),
        ):
            client.fit(WINE)
