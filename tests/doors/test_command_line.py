import json
import os
import pty
import signal
import socket
import subprocess
import sys
from contextlib import suppress

import numpy as np
import pandas as pd
import pytest

import fisherlens
from tests.harness import ENDLESS, FISHERLENS, WINE, environment

ESCAPE = "\x1b]0;taken\x07"


@pytest.fixture
def run(service, tmp_path):
    def run_command(*words, code=0, program=FISHERLENS, **more):
        settings = environment(url=service.url, **more.pop("settings", {}))
        done = subprocess.run(
            [*program, *map(str, words)],
            env=settings,
            cwd=tmp_path,
            capture_output=True,
            text=True,
            **more,
        )
        assert done.returncode == code, done.stderr
        assert "Traceback" not in done.stderr
        return done

    return run_command


def test_fit_prints_a_summary_and_writes_files(run, service, tmp_path):
    files = ["--W", "W.csv", "--projection", "Y.npy", "--model", "m.npz", "--report", "r.html"]
    done = run("fit", WINE, "--method", "min-error", "--n-components", 2, "--cv", 3, *files)
    assert "on 178 rows" in done.stdout
    assert done.stdout.split()[-1].startswith(f"{service.url}/v1/jobs/job_")
    assert done.stderr == ""
    model = fisherlens.load(tmp_path / "m.npz")
    np.testing.assert_allclose(pd.read_csv(tmp_path / "W.csv").iloc[:, 1:3], model.W)
    np.testing.assert_allclose(np.load(tmp_path / "Y.npy"), model.transform(pd.read_csv(WINE)))
    assert "Plotly" in (tmp_path / "r.html").read_text()


def test_json_leads_from_fit_to_transform_and_predict(run, client, tmp_path):
    job = json.loads(run("fit", "-", "--json", "--header", input=WINE.read_text()).stdout)
    assert np.shape(job["result"]["W"]) == (13, 2)
    projected = json.loads(run("transform", job["id"], WINE, "--json").stdout)
    np.testing.assert_array_equal(projected["Y"], client.transform(job["id"], WINE))
    run("predict", job["id"], WINE, "-o", "labels.csv")
    assert run("predict", job["id"], WINE).stdout == (tmp_path / "labels.csv").read_text()


def test_codes_may_be_negative_and_only_known_formats_are_written(run, wine):
    run("predict", wine.id, WINE, "--missing-values", "-9999,-32768")
    assert ".csv" in run("predict", wine.id, WINE, "-o", "out.xlsx", code=2).stderr


def test_several_files_are_shards(run):
    job = json.loads(run("fit", WINE, WINE, "--ignore", "ash", "--json").stdout)
    assert (len(job["dataset"]), len(job["result"]["features"])) == (2, 12)


def test_jobs_lists_cancels_and_deletes(run, client):
    id = client.submit(WINE, **ENDLESS).id
    assert id in run("jobs", "--limit", 1).stdout
    assert "canceled" in run("jobs", id, "--cancel").stdout
    run("jobs", id, "--wait", code=1)
    run("jobs", id, "--delete")
    assert json.loads(run("jobs", id, "--json", code=2).stdout)["error"]["code"] == "job_not_found"


def test_faults_have_a_line_and_a_code_of_their_own(run, start_service):
    assert "`shrinkage` cannot be" in run("fit", WINE, "--shrinkage", 2, code=2).stderr
    assert "absent.csv" in run("fit", "absent.csv", code=2).stderr
    with socket.socket() as silent:
        silent.bind(("127.0.0.1", 0))
        url = f"http://127.0.0.1:{silent.getsockname()[1]}"
        assert "fisherlens serve" in run("fit", WINE, "--url", url, code=3).stderr
    guarded = start_service(workers=0, api_keys="the-key").url
    assert "FISHERLENS_API_KEY" in run("jobs", "--url", guarded, code=4).stderr
    queued = run("fit", WINE, "--no-wait", "--url", guarded, settings={"api_key": "the-key"})
    assert "queued" in queued.stdout


def test_names_cannot_give_the_terminal_orders(run, tmp_path):
    path = tmp_path / f"{ESCAPE}.csv"
    path.write_text(WINE.read_text().replace("proline", "pro\x9b\x1b[2Jline", 1))
    shown = run("fit", path).stdout + run("jobs").stdout + run("fit", ESCAPE, code=2).stderr
    assert "line" in shown
    assert all(line.isprintable() for line in shown.splitlines())


def test_a_terminal_shows_the_live_j_and_ctrl_c_cancels(service, client):
    flags = [f"--{name.replace('_', '-')}={value}" for name, value in ENDLESS.items()]
    screen, terminal = pty.openpty()
    settings = environment(url=service.url, TERM="xterm")
    with subprocess.Popen([*FISHERLENS, "fit", WINE, *flags], env=settings, stderr=terminal) as fit:
        os.close(terminal)
        shown = b""
        while b"log J = " not in shown:
            shown += os.read(screen, 4096)
        fit.send_signal(signal.SIGINT)
        with suppress(OSError):
            while os.read(screen, 4096):
                pass
    os.close(screen)
    assert fit.returncode == 130
    assert next(client.jobs()).status == "canceled"


@pytest.mark.parametrize("words", [["--help"], ["fit", "--help"], ["jobs"], ["fit", WINE]])
def test_it_starts_without_the_heavy_libraries(run, words):
    done = run(*words, program=[sys.executable, "-X", "importtime", "-m", "fisherlens"])
    loaded = {line.split()[-1].partition(".")[0] for line in done.stderr.splitlines()}
    assert "argparse" in loaded
    assert not loaded & {"numpy", "scipy", "polars", "fastapi", "redis"}
