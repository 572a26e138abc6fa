"""A store of format 1 opens whole. The fixture is never rewritten: a new format gets its own."""

import json
import shutil
from pathlib import Path

from numpy.testing import assert_allclose

FIXTURE = Path(__file__).with_name("format-1")
EXPECTED = json.loads((FIXTURE / "expected.json").read_text())


def as_far_as(reply, old):
    """The reply, less the fields that have been added since."""
    if isinstance(old, dict):
        return {name: as_far_as(reply[name], value) for name, value in old.items()}
    if isinstance(old, list):
        return [as_far_as(*pair) for pair in zip(reply, old, strict=True)]
    return reply


def test_format_1(start_service, tmp_path):
    shutil.copytree(FIXTURE / "store", tmp_path / "old" / "store")
    api = start_service("old").api
    for url, old in EXPECTED["replies"].items():
        assert as_far_as(api.ok("GET", url), old) == old, url
    for id, old in EXPECTED["predictions"].items():
        reply = api.ok("POST", f"/v1/jobs/{id}/predict", json={"X": EXPECTED["rows"]})
        assert_allclose(reply["probabilities"], old, atol=1e-12)
        assert api.get(f"/v1/jobs/{id}/report").status_code == 200
    assert [api.ended(id)["status"] for id in EXPECTED["queued"]] == ["succeeded"] * 2
    repeat = EXPECTED["repeat"]
    headers = {"Idempotency-Key": repeat["key"]}
    assert api.ok("POST", "/v1/jobs", json=repeat["body"], headers=headers)["id"] == repeat["id"]
