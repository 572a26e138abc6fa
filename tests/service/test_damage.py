"""A stored file that is damaged gives no wrong answer, harms nothing else, and can be deleted."""

import random
from dataclasses import dataclass
from itertools import product

import numpy as np
import pytest

from tests.harness import Service, blobs, eventually
from tests.tables.files import from_columns

X, Y = blobs(n=60, d=3)
TABLE = from_columns(
    patient=[f"P{number // 2}" for number in range(60)],
    a=["" if number == 9 else value for number, value in enumerate(X[:, 0])],
    b=X[:, 1],
    c=X[:, 2],
    weight=1 + np.arange(60) % 2,
    label=Y,
)
FIELDS = {"weight": "weight", "label": "label", "missing": "drop_rows"}

# Each kind of file, and the thing that has one
FILES = [
    *(("dataset", name) for name in ("record", "X.npy", "y.npy", "weights.npy", "groups.npy")),
    *(("dataset", name) for name in ("group-keys.npy", "lines.npy", "ids.json", "incomplete.npz")),
    *(("fitted", name) for name in ("record", "outcome.json", "model.npz", "Y.npy", "rows.json")),
    *(("fitted", name) for name in ("history-0.json", "fit-1", "claim")),
    *(("queued", name) for name in ("record", "source.npz", "marker")),
]
EMPTY = ("fit-1", "marker")
REFUSALS = ("damaged", "job_failed", "job_not_found", "dataset_not_found")
CASES = list(product(FILES, ("truncated", "zeroed", "removed")))
READS = ("", "/result", "/W", "/projection", "/model", "/progress", "/events", "/report")


def spoil(path, how, rng):
    data = bytearray(path.read_bytes())
    if how == "removed":
        path.unlink()
    elif how == "truncated":
        path.write_bytes(data[: rng.randrange(len(data) or 1)])
    else:
        start = rng.randrange(len(data) // 2 or 1)
        data[start : start + len(data) // 3] = bytes(len(data) // 3)
        path.write_bytes(data)


@dataclass
class Family:
    """A dataset, a job that was fitted to it, and one that waits to carry that job over."""

    key: str
    dataset: str
    fitted: str = ""
    queued: str = ""

    def submit(self, api):
        headers = {"Idempotency-Key": self.key}
        return api.post("/v1/jobs", json={"dataset": self.dataset, "cv": 2}, headers=headers)

    def file(self, store, thing, name):
        id = getattr(self, thing)
        if name == "claim":
            token = id.removeprefix("job_").encode()
            return next(path for path in store.glob("*/*/keys/*") if token in path.read_bytes())
        patterns = {"record": f"*/*/*/{id}.json", "marker": f"open/*{id}*"}
        return next(store.glob(patterns.get(name, f"*/*/files/{id}/**/{name}")))


def answers(api, family):
    """What each use of the family gives: a value that is the same for all, or else a refusal."""
    job = f"/v1/jobs/{family.fitted}"
    for route in READS:
        assert api.get(job + route).status_code in (200, 404, 409), route

    def result_of(reply):
        if not reply.is_success:
            return reply
        ended = api.get(reply.json()["links"]["self"], headers={"Prefer": "wait=60"}).json()
        assert ended["status"] == "succeeded" or ended["error"]["code"] in REFUSALS
        return api.get(f"/v1/jobs/{ended['id']}/projection")

    replies = {
        "W": api.get(f"{job}/W"),
        "projection": api.get(f"{job}/projection"),
        "predict": api.post(f"{job}/predict", json={"X": X[:3].tolist()}),
        "score": api.post(f"{job}/score", json={"dataset": family.dataset}),
        "carried": result_of(api.get(f"/v1/jobs/{family.queued}")),
        "refit": result_of(api.post("/v1/jobs", json={"dataset": family.dataset, "cv": 0})),
        "shards": result_of(api.post("/v1/jobs", json={"dataset": [family.dataset], "cv": 0})),
        "repeat": result_of(family.submit(api)),
    }
    found = {name: reply.json() for name, reply in replies.items()}
    progress = api.get(f"{job}/progress").json()
    if progress.get("status") == "succeeded":
        progress = [point["J"] for point in progress["points"]]
    elif "status" in progress and "code" not in progress:
        progress = api.job(family.fitted)["error"]
    return found | {"points": progress}


@pytest.fixture(scope="module")
def spoilt(tmp_path_factory):
    """A service, a family for each case with that one file spoilt, and one family left whole."""
    folder = tmp_path_factory.mktemp("damage")
    with Service(folder) as service:
        api = service.api
        families = {}
        for number, case in enumerate([*CASES, "whole"]):
            dataset = api.ok("POST", "/v1/datasets", params=FIELDS, content=TABLE)["id"]
            family = families[case] = Family(str(number), dataset)
            family.fitted = family.submit(api).json()["id"]
        for family in families.values():
            api.ended(family.fitted)
        eventually(lambda: not any(service.store.glob("open/*")))
    with Service(folder, workers=0) as service:
        for family in families.values():
            family.queued = service.api.submit(family.dataset, method="mlse", source=family.fitted)
    rng = random.Random(0)
    paths = {case: families[case].file(service.store, *case[0]) for case in CASES}
    for case, path in paths.items():
        spoil(path, case[1], rng)
    with Service(folder) as service:
        yield service, families, paths, answers(service.api, families["whole"])


def test_listings_flag_the_damaged_records_and_go_on(spoilt):
    service, families, *_ = spoilt
    for route, things in (("datasets", ["dataset"]), ("jobs", ["fitted", "queued"])):
        cases = product(things, ("truncated", "zeroed"))
        broken = [getattr(families[(thing, "record"), how], thing) for thing, how in cases]
        page = service.api.ok("GET", f"/v1/{route}?limit=1000")
        assert page["damaged"] == sorted(broken)
        assert getattr(families["whole"], things[0]) in {item["id"] for item in page["items"]}
    before = max(id for id in (item["id"] for item in page["items"]) if id < min(broken))
    assert min(broken) in service.api.get(f"/?after={before}").text


@pytest.mark.parametrize("case", CASES, ids=lambda case: "-".join((*case[0], case[1])))
def test_a_spoilt_file_gives_the_right_answer_or_none_and_can_be_deleted(spoilt, case):
    service, families, paths, right = spoilt
    api, family = service.api, families[case]
    found = answers(api, family)
    refused = {name for name in right if found[name] != right[name]}
    assert all(found[name]["code"] in REFUSALS for name in refused)
    (_, name), how = case
    if not (name in ("record", "claim") and how == "removed") and name not in EMPTY:
        assert refused
        assert str(paths[case].relative_to(service.store)) in service.log

    ids = (family.queued, family.fitted, family.dataset)
    for id in ids:
        route = f"/v1/{id.partition('_')[0]}s/{id}"
        assert api.delete(route).status_code == 204 or (name, how) == ("record", "removed")
        assert api.get(route).status_code == 404
    assert not [path for id in ids for path in service.store.glob(f"owners/*/*/{id}*")]
