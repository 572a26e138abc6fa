"""`fisherlens serve` as a process."""

import os
import shutil
import signal
import subprocess

import psutil
import pytest

from fisherlens.cli.redis_server import find_redis_server
from tests.harness import ENDLESS, FISHERLENS, ROOT, WAIT, blobs, environment, eventually


def is_gone(process):
    try:
        return process.status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True


def run_serve(*flags, **settings):
    command = [*FISHERLENS, "serve", "--workers", "0", *map(str, flags)]
    run = subprocess.run(command, env=environment(**settings), capture_output=True, timeout=60)
    assert run.returncode != 0
    assert b"Traceback" not in run.stderr
    return run.stderr.decode()


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_a_signal_drains_and_leaves_nothing_running(start_service, number):
    service = start_service(workers=1)
    id = service.api.submit(service.api.upload(*blobs()), **ENDLESS | {"max_iter": 20_000})
    service.api.streaming(id)
    family = psutil.Process(service.process.pid).children(recursive=True)
    service.process.send_signal(number)
    assert service.process.wait(120) == 0
    assert all(map(is_gone, family))
    job = start_service(workers=0).api.job(id)
    assert (job["status"], job["attempt"]) == ("succeeded", 1)


def test_a_job_that_outlasts_the_drain_runs_at_the_next_start(start_service):
    service = start_service(workers=1, drain_seconds=0.5)
    id = service.api.submit_endless(service.api.upload(*blobs()))
    service.api.streaming(id)
    service.process.terminate()
    assert service.process.wait(60) == 0
    start_service(workers=1).api.streaming(id, attempt=2)


def test_the_private_redis_opens_no_port(service):
    assert service.processes("redis")[0].net_connections("inet") == []


def test_a_redis_that_cannot_start_shows_its_own_message(tmp_path):
    server = tmp_path / "redis-server"
    missing = tmp_path / "missing.so"
    server.write_text(f"#!/bin/sh\nexec '{find_redis_server()}' \"$@\" --loadmodule '{missing}'\n")
    server.chmod(0o755)
    message = run_serve("--port", 0, "--data-dir", tmp_path / "store", PATH=tmp_path)
    assert "missing.so" in message


def test_a_taken_port_or_folder_and_a_bad_setting_are_explained(service, tmp_path):
    assert "--port" in run_serve("--port", service.url.rpartition(":")[2], "--data-dir", tmp_path)
    assert "another service" in run_serve("--port", 0, "--data-dir", service.store)
    assert "FISHERLENS_MAX_COLUMNS" in run_serve("--port", 0, max_columns="many")


def test_with_no_redis_it_prints_how_to_install_one(tmp_path):
    bare = {"PATH": tmp_path, "HOME": tmp_path, "XDG_CACHE_HOME": tmp_path}
    assert "install redis" in run_serve("--port", 0, **bare)


def test_with_no_redis_it_asks_conda_for_one(tmp_path, start_service):
    conda = tmp_path / "micromamba"
    conda.write_text(
        f"#!/bin/sh\nPATH='{os.environ['PATH']}'\necho \"$@\" > '{tmp_path}/asked'\n"
        f'mkdir -p "$5/bin" && ln -s \'{find_redis_server()}\' "$5/bin/redis-server"\n'
    )
    conda.chmod(0o755)
    service = start_service(workers=0, PATH=tmp_path, HOME=tmp_path, XDG_CACHE_HOME=tmp_path)
    assert eventually(lambda: service.api.get("/readyz").is_success)
    assert "--channel conda-forge redis-server" in (tmp_path / "asked").read_text()


@pytest.mark.parametrize("workers", [0, 1])
def test_the_health_check_tells_whether_a_worker_runs(start_service, workers):
    service = start_service(workers=workers)
    command, env = [*FISHERLENS, "worker", "--check"], service.processes("api")[0].environ()
    assert subprocess.run(command, env=env, timeout=60).returncode == 1 - workers


BROKEN = "raise ImportError('a library is missing')"


def test_workers_that_cannot_start_are_a_failure(tmp_path):
    (tmp_path / "fisherlens_worker.py").write_text(BROKEN)
    command = [*FISHERLENS, "serve", "--workers", "2", "--port", "0", "--data-dir", tmp_path / "s"]
    env = environment(PYTHONPATH=tmp_path)
    run = subprocess.run(command, env=env, capture_output=True, text=True, timeout=30)
    assert (run.returncode, run.stdout) == (1, "")
    assert "a library is missing" in run.stderr
    assert "The worker stopped as it started, with status 1" in run.stderr


def test_a_worker_that_goes_on_crashing_stops_the_service(start_service, tmp_path):
    service = start_service(workers=1, PYTHONPATH=tmp_path)
    family = psutil.Process(service.process.pid).children()
    (tmp_path / "fisherlens_worker.py").write_text(BROKEN)
    service.processes("worker")[0].kill()
    assert service.process.wait(60) == 1
    assert "a library is missing" in service.log
    assert "The worker crashed 5 times in a row" in service.log
    assert all(map(is_gone, family))


@pytest.mark.parametrize(
    "fault",
    [
        "raise ImportError",
        "from fisherlens.core.methods.base import Supervised as S\nAUTO = S(id, 0)",
    ],
)
def test_a_broken_method_fails_only_its_own_jobs(start_service, tmp_path, fault):
    package = shutil.copytree(ROOT / "app" / "fisherlens", tmp_path / "broken" / "fisherlens")
    (package / "core" / "methods" / "auto" / "method.py").write_text(fault)
    api = start_service(workers=1, PYTHONPATH=package.parent).api
    dataset = api.upload(*blobs())
    job = api.post("/v1/jobs", json={"dataset": dataset, "method": "auto"}, headers=WAIT).json()
    assert job.get("error", job)["code"] == "internal_error"
    assert api.fit(dataset, method="min-error")
