"""schemathesis finds no 500 and no reply off the schema."""

import os
import subprocess
import sys
from pathlib import Path

from tests.harness import blobs

CHECKS = [
    "not_a_server_error",
    "status_code_conformance",
    "content_type_conformance",
    "response_schema_conformance",
]
HOOKS = """
import schemathesis

@schemathesis.hook
def map_case(context, case):
    # Two in three cases get ids that exist, so that they pass the 404 and reach the route.
    if len(repr((case.body, case.query, case.headers))) % 3 and case.method != "DELETE":
        if "id" in (case.path_parameters or {{}}):
            case.path_parameters["id"] = {dataset!r} if "datasets" in case.path else {job!r}
        if isinstance(case.body, dict) and "dataset" in case.body:
            case.body["dataset"] = {dataset!r}
    return case
"""


def test_generated_requests(start_service, tmp_path):
    service = start_service(max_job_seconds=2)
    dataset = service.api.upload(*blobs())
    (tmp_path / "hooks.py").write_text(HOOKS.format(dataset=dataset, job=service.api.fit(dataset)))
    examples = os.environ.get("FISHERLENS_TEST_EXAMPLES", "15")
    command = [Path(sys.executable).with_name("schemathesis"), "run", f"{service.url}/openapi.json"]
    command += ["--checks", ",".join(CHECKS), "--seed", "1", "--max-examples", examples]
    command += ["--phases", "examples,fuzzing", "--suppress-health-check", "all"]
    env = os.environ | {"SCHEMATHESIS_HOOKS": "hooks", "PYTHONPATH": str(tmp_path)}
    run = subprocess.run(command, cwd=tmp_path, env=env, capture_output=True, text=True)
    assert run.returncode == 0, run.stdout + run.stderr
    assert '"level": "ERROR"' not in service.log
