import numpy as np
import pytest
import tritonclient.http as triton
from tritonclient.utils import InferenceServerException, np_to_triton_dtype

from tests.harness import blobs

X, y = blobs()
y = np.char.add(y, " é")


@pytest.fixture(scope="module")
def model(api):
    return api.fit(api.upload(X, y))


@pytest.fixture
def server(service):
    with triton.InferenceServerClient(service.url.removeprefix("http://")) as connected:
        yield connected


def tensor(rows, binary=True, name="X"):
    given = triton.InferInput(name, list(rows.shape), np_to_triton_dtype(rows.dtype))
    return [given.set_data_from_numpy(rows, binary_data=binary)]


def own_reply(api, model, action, rows):
    return api.ok("POST", f"/v1/jobs/{model}/{action}", json={"X": rows.tolist()})


def test_triton_with_its_defaults_gets_what_transform_and_predict_give(server, api, model):
    reply, predicted = server.infer(model, tensor(X)), own_reply(api, model, "predict", X)
    np.testing.assert_array_equal(reply.as_numpy("Y"), own_reply(api, model, "transform", X)["Y"])
    np.testing.assert_array_equal(reply.as_numpy("probabilities"), predicted["probabilities"])
    assert [label.decode() for label in reply.as_numpy("label")] == predicted["labels"]


@pytest.mark.parametrize("binary", [True, False])
@pytest.mark.parametrize("dtype", ["float32", "int64", "uint8"])
def test_other_types_and_chosen_outputs(server, api, model, dtype, binary):
    rows = np.abs(X).astype(dtype)
    outputs = [triton.InferRequestedOutput("label", not binary), triton.InferRequestedOutput("Y")]
    reply = server.infer(model, tensor(rows, binary), "1", outputs, request_id="mine")
    np.testing.assert_allclose(reply.as_numpy("Y"), own_reply(api, model, "transform", rows)["Y"])
    assert reply.as_numpy("label").shape == (len(rows),)
    assert reply.as_numpy("probabilities") is None
    assert reply.get_response()["id"] == "mine"


@pytest.mark.parametrize("algorithm", ["gzip", "deflate"])
def test_a_compressed_request(server, model, algorithm):
    packed = server.infer(model, tensor(X), request_compression_algorithm=algorithm)
    np.testing.assert_array_equal(
        packed.as_numpy("Y"), server.infer(model, tensor(X)).as_numpy("Y")
    )


def test_a_row_with_a_gap_and_no_rows_at_all(server, model):
    reply = server.infer(model, tensor(np.array([X[0], [np.nan, 1, 2, 3]])))
    assert np.isnan(reply.as_numpy("Y")).tolist() == [[False, False], [True, True]]
    assert reply.as_numpy("label")[1] == b""
    assert server.infer(model, tensor(X[:0])).as_numpy("Y").shape == (0, 2)


def test_health_and_metadata(server, api, model):
    assert server.is_server_live()
    assert server.is_server_ready()
    assert api.ok("GET", "/v2/health/ready") == {"live": True, "ready": True}
    assert "binary_tensor_data" in server.get_server_metadata()["extensions"]
    assert server.is_model_ready(model)
    assert not server.is_model_ready(model, "2")
    assert not server.is_model_ready("job_" + "0" * 26)
    metadata = server.get_model_metadata(model)
    shapes = {each["name"]: each["shape"] for each in metadata["inputs"] + metadata["outputs"]}
    assert shapes == {
        "X": [-1, 4],
        "Y": [-1, 2],
        "label": [-1],
        "probabilities": [-1, 3],
        "typicality": [-1],
    }


def test_triton_raises_the_service_s_message(server, model):
    with pytest.raises(InferenceServerException, match=r"takes \[rows, 4\]"):
        server.infer(model, tensor(X[:, :3]))
    with pytest.raises(InferenceServerException, match="cannot be 'input-0'"):
        server.infer(model, tensor(X, name="input-0"))


def post(api, model, headers=None, **change):
    given = {"name": "X", "datatype": "FP64", "shape": [2, 4], "data": X[:2].tolist()} | change
    return api.post(f"/v2/models/{model}/infer", json={"inputs": [given]}, headers=headers)


def test_json_data_may_be_flat_or_nested(api, model):
    nested, flat = post(api, model).json(), post(api, model, data=X[:2].ravel().tolist()).json()
    assert nested == flat
    assert (
        flat["outputs"][0]["data"]
        == np.ravel(own_reply(api, model, "transform", X[:2])["Y"]).tolist()
    )


@pytest.mark.parametrize(
    ("change", "words"),
    [
        ({"data": [1, 2, 3]}, "3 values"),
        ({"data": [[1, 2, 3, 4]]}, "1 rows"),
        ({"data": ["a"] * 8}, "Row 1, column 1"),
        ({"data": None}, "0 bytes"),
        ({"datatype": "BYTES"}, "datatype"),
        ({"shape": [2, 2, 2]}, "shape"),
        ({"headers": {"Inference-Header-Content-Length": "99999"}}, "JSON part"),
        ({"headers": {"Content-Encoding": "gzip"}}, "not gzip"),
    ],
)
def test_a_bad_request_is_refused_with_its_cause(api, model, change, words):
    reply = post(api, model, **change)
    assert reply.status_code == 422
    assert words in reply.json()["error"]
