"""Every door takes `prepare`, and passes new rows through the model's steps."""

import subprocess

import pytest
from numpy.testing import assert_allclose

import fisherlens
from fisherlens.client import Client
from fisherlens.sklearn import Discriminant
from tests.core.made import amounts
from tests.harness import FISHERLENS, as_npz, environment


@pytest.mark.parametrize("prepare", ["auto", "log,derivative"])
def test_every_door_gives_the_librarys_answer(service, api, tmp_path, prepare):
    X, y = amounts()
    new = amounts(n=9, seed=1)[0]
    model = fisherlens.fit(X, y, prepare=prepare)
    id = api.fit(api.upload(X, y), prepare=prepare.split(","))
    tensor = {"name": "X", "shape": new.shape, "datatype": "FP64", "data": new.ravel().tolist()}
    inferred = api.ok("POST", f"/v2/models/{id}/infer", json={"inputs": [tensor]})
    (tmp_path / "table.npz").write_bytes(as_npz(X, y))
    command = [*FISHERLENS, "fit", "table.npz", "--prepare", prepare, "--model", "model.npz"]
    subprocess.run(command, cwd=tmp_path, env=environment(url=service.url), check=True)
    with Client(service.url) as client:
        answers = [
            api.ok("POST", f"/v1/jobs/{id}/transform", json={"X": new.tolist()})["Y"],
            [inferred["outputs"][0]["data"][row * 2 : row * 2 + 2] for row in range(9)],
            client.transform(client.fit(X, y, prepare=prepare.split(",")), new),
            fisherlens.load(tmp_path / "model.npz").transform(new),
            Discriminant(prepare=prepare).fit(X, y).transform(new),
        ]
    for Y in answers:
        assert_allclose(Y, model.transform(new), atol=1e-9)
    assert api.result(id)["prepare"] == model.result.prepare != []
    assert "Rows pass through log" in api.get(f"/v1/jobs/{id}/report").text


def test_a_negative_value_fails_a_job_of_logarithms_with_its_place(api):
    X, y = amounts()
    X[4, 2] = -1
    error = api.ended(api.submit(api.upload(X, y), prepare="log"))["error"]
    assert error["code"] == "negative_value"
    assert "'x3'" in error["detail"]
    assert "row 5" in error["detail"]
