"""Known optima, reached through HTTP, Redis and workers."""

from itertools import pairwise

import pytest

from tests.data import BEST_LOG_J, load, real_file


def upload(api, name):
    file = real_file(f"data/{name}.csv.gz").read_bytes()
    return api.ok("POST", "/v1/datasets", files={"file": file})["id"]


def first_three_classes():
    X, y = load("satimage-train")
    kept = y <= "3"
    return X[kept], y[kept]


@pytest.mark.parametrize(("name", "k", "best"), [*BEST_LOG_J, (None, 2, 4.134118)])
def test_gradient_lda_climbs_to_the_optimum(api, name, k, best):
    dataset = upload(api, name) if name else api.upload(*first_three_classes())
    id = api.fit(dataset, shrinkage=0, n_components=k)
    curve = [point["log_J"] for point in api.points(id)]
    assert api.result(id)["log_J"] == pytest.approx(best, abs=1e-6)
    assert curve[-1] == pytest.approx(best, abs=1e-6)
    assert all(later >= earlier for earlier, later in pairwise(curve) if earlier is not None)


def test_the_papers_curve_is_streamed(api):
    points = api.points(api.fit(api.upload(*first_three_classes()), solver="paper"))
    curve = [points[step]["log_J"] for step in (0, 1, 2, 10, 100)]
    assert curve == pytest.approx([2.39832, 1.92876, 2.07369, 3.98386, 4.08356], abs=1e-5)


def test_the_papers_solver_ends_as_diverged_on_wine(api):
    result = api.result(api.fit(upload(api, "wine"), solver="paper"))
    assert (result["stop_reason"], result["converged"]) == ("diverged", False)
    assert None not in [value for row in result["W"] for value in row]
